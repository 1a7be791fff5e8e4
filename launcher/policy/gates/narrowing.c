#include "policy/gates/narrowing.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/units.h"
#include "policy/gates/gate.h"

#define WIDER "a token can only narrow its parent, which "

enum {
    DEFAULT_LIFETIME_MS = 60 * 60 * 1000
};

static bool holds(const json_t *list, const json_t *value)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_equal(json_array_get(list, i), value))
            return true;
    return false;
}

/* A scope is names, lists of names, and an object of such lists. */
static bool narrow_scope(json_t *own, json_t *parents, Error *error)
{
    const char *key;
    json_t *limit;
    json_object_foreach(parents, key, limit) {
        json_t *asked = json_object_get(own, key);
        if (!asked)
            json_object_set(own, key, limit);
        else if (json_is_object(limit) && !narrow_scope(asked, limit, error))
            return false;
        else if (json_is_string(limit) && !equal(key, "agent") && !json_equal(asked, limit))
            return fail(error, REASON_POLICY_DENIED, WIDER "is for another %s; leave --%s out", key,
                        key);
        for (size_t i = 0; i < json_array_size(asked); i++)
            if (!holds(limit, json_array_get(asked, i)))
                return fail(error, REASON_POLICY_DENIED,
                            WIDER "does not have `%.200s` among its `%.200s`; leave that out",
                            json_string_value(json_array_get(asked, i)), key);
    }
    return true;
}

bool narrow_token(Store *store, Token *token, uint64_t lifetime_ms, Chain parents, Error *error)
{
    const Token *parent = parents.items;
    token->issued_ms = store_now(store);
    token->expires_ms = token->issued_ms + (lifetime_ms ?: DEFAULT_LIFETIME_MS);
    if (!parent)
        return true;
    uint64_t parents_lifetime_ms = parent->expires_ms - parent->issued_ms;
    if (parents.count == LONGEST_TOKEN_CHAIN)
        return fail(error, REASON_POLICY_DENIED,
                    "a chain has at most %d tokens; make this one from an earlier ancestor",
                    LONGEST_TOKEN_CHAIN);
    if (parent->calls && token->calls > parent->calls)
        return fail(error, REASON_POLICY_DENIED, WIDER "has %" PRIu64 " calls; ask for fewer",
                    parent->calls);
    if (lifetime_ms > parents_lifetime_ms)
        return fail(error, REASON_POLICY_DENIED, WIDER "lives for %s; ask for less",
                    amount_format(store->arena, UNIT_MILLISECONDS, parents_lifetime_ms));
    token->parent = parent->id;
    token->calls = token->calls ?: parent->calls;
    token->expires_ms = MIN(token->expires_ms, parent->expires_ms);
    return narrow_scope(token->scope, parent->scope, error);
}

static bool has_all_it_names(const Admission *admission, const json_t *asked, Error *error)
{
    const Manifest *manifest = admission->input.manifest;
    size_t index;
    const json_t *name;
    json_array_foreach(json_object_get(asked, "tools"), index, name) {
        AvailableTool entry = {manifest_tool(manifest, json_string_value(name))};
        if (!entry.tool || !gates_offer(admission, &entry, error))
            return fail(error, REASON_POLICY_DENIED,
                        "you have no tool `%.200s` to hand on; leave it out",
                        json_string_value(name));
    }
    json_array_foreach(json_object_get(asked, "sources"), index, name)
        if (!manifest_source(manifest, json_string_value(name)))
            return fail(error, REASON_POLICY_DENIED,
                        "you have no source `%.200s` to hand on; leave it out",
                        json_string_value(name));
    return true;
}

bool narrow_own_rights(const Admission *admission, Token *token, uint64_t lifetime_ms, Error *error)
{
    static const char *const LIMITS[] = {"tools", "sources", "arguments"};
    const GateInput *input = &admission->input;
    const Principal *who = &admission->who;
    const json_t *asked = admission->arguments.given;
    token->scope = store_keep(input->store, json_object());
    names_add_to(token->scope, &who->names, 0, BOUND_NAME_COUNT);
    for (size_t i = 0; i < COUNT(LIMITS); i++)
        json_object_set_new(token->scope, LIMITS[i],
                            json_deep_copy(json_object_get(asked, LIMITS[i])));
    if (!has_all_it_names(admission, asked, error) ||
        !narrow_token(input->store, token, lifetime_ms, who->chain, error))
        return false;
    /* A token's session counts as a fresh mind, which is not for the agent itself to say. */
    ReadingScope reader = caller_as_reader(input, who);
    json_object_update_new(token->scope,
                           json_pack("{ss ss*}", TOKEN_ISSUING_CALL, input->reach_id, TOKEN_READER,
                                     reader.is_assigned ? NULL : reader.id));
    return true;
}
