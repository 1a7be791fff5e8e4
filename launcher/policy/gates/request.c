#include "policy/gates/request.h"

#include <unistr.h>

enum {
    LONGEST_NAME = 1024
};

/* clang-format off */
#define NAME(field, option) {#field, option, offsetof(CallerNames, field)}
/* clang-format on */

const NameKey NAME_KEYS[NAME_COUNT] = {
    NAME(session, "session"),
    NAME(agent, "agent"),
    NAME(user, "user"),
    NAME(role, "role"),
    NAME(environment, "environment"),
    NAME(request_id, "request-id"),
    NAME(chain_id, "chain-id"),
};

const char **names_field(CallerNames *identity, size_t index)
{
    return (const char **)((char *)identity + NAME_KEYS[index].offset);
}

void names_add_to(json_t *object, const CallerNames *identity, size_t first, size_t end)
{
    CallerNames copy = *identity;
    for (size_t i = first; i < end; i++)
        if (*names_field(&copy, i))
            json_object_set_new(object, NAME_KEYS[i].key, json_name(*names_field(&copy, i)));
}

PlanRequest request_for_plan(const Request *request)
{
    return (PlanRequest){.command = request->command,
                         .has_arguments = request->arguments.data,
                         .agent = request->names.agent,
                         .is_trial = request->is_trial};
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
