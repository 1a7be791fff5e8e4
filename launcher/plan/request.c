#include "plan/request.h"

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
