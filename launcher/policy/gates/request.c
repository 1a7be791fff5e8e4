#include "policy/gates/request.h"

#include <unistr.h>

enum {
    LONGEST_NAME = 1024
};

/* clang-format off */
#define NAME(field, option) {#field, option, offsetof(Identity, field)}
/* clang-format on */

const IdentityName IDENTITY_NAMES[IDENTITY_NAME_COUNT] = {
    NAME(session, "session"),
    NAME(agent, "agent"),
    NAME(user, "user"),
    NAME(role, "role"),
    NAME(environment, "environment"),
    NAME(request_id, "request-id"),
    NAME(chain_id, "chain-id"),
};

const char **identity_name(Identity *identity, size_t index)
{
    return (const char **)((char *)identity + IDENTITY_NAMES[index].offset);
}

void identity_add_to(json_t *object, const Identity *identity, size_t first, size_t end)
{
    Identity copy = *identity;
    for (size_t i = first; i < end; i++)
        if (*identity_name(&copy, i))
            json_object_set_new(object, IDENTITY_NAMES[i].key, json_name(*identity_name(&copy, i)));
}

PlanRequest request_for_plan(const Request *request)
{
    const Visitor *peer = request->peer;
    return (PlanRequest){
        .command = request->command,
        .has_arguments = request->arguments.data,
        .agent = request->identity.agent,
        .allow_missing = request->allow_missing,
        .is_trial = request->is_trial,
        .is_observed = request->observer,
        .opens_network = request->observer && request->observer->opens_network,
        .sidecar =
            peer ? (SidecarTerms){peer->socket, peer->uid, peer->tool_account} : (SidecarTerms){0},
    };
}

uid_t request_uid(const Request *request)
{
    return request->peer ? request->peer->uid : getuid();
}

bool check_stored_text(const char *what, const char *text, Error *error)
{
    if (strlen(text) > LONGEST_NAME)
        return fail(error, REASON_USAGE, "%s is longer than the limit of %d bytes; shorten it",
                    what, LONGEST_NAME);
    return (*text && !u8_check((const uint8_t *)text, strlen(text))) ||
           fail(error, REASON_USAGE, "%s is %s; give it as text in UTF-8", what,
                *text ? "not UTF-8" : "empty");
}
