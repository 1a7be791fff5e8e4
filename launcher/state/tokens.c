#include "state/tokens.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/digest.h"

#define SECRET_PREFIX "reach_"
#define REMEDY "; ask its issuer for a new one"

Digest token_digest(const char *secret)
{
    return digest_of(secret, strlen(secret));
}

const char *token_id(Arena *arena, const char *text)
{
    return starts_with(text, SECRET_PREFIX)
               ? arena_format(arena, "tk_%.16s", token_digest(text).hex)
               : text;
}

const char *token_new_secret(Arena *arena)
{
    return arena_format(arena, SECRET_PREFIX "%s", digest_random().hex);
}

bool token_holds(Arena *arena, Chain chain, uint64_t now_ms, Error *error)
{
    if (!chain.count)
        return fail(error, REASON_TOKEN_INVALID,
                    "the token is not one that this state folder knows; give all that `reach token "
                    "issue` printed, which starts with " SECRET_PREFIX);
    for_each(token, chain) {
        const char *which = arena_format(arena, "the token%s %s",
                                         token == chain.items ? "" : "'s ancestor", token->id);
        if (token->revoked)
            return fail(error, REASON_TOKEN_INVALID, "%s %s" REMEDY, which, token->revoked);
        if (token->expires_ms <= now_ms)
            return fail(error, REASON_TOKEN_INVALID, "%s expired at %s" REMEDY, which,
                        timestamp_of(token->expires_ms).text);
        if (token->calls && token->used >= token->calls)
            return fail(error, REASON_TOKEN_INVALID, "%s has used up its calls, %" PRIu64 REMEDY,
                        which, token->calls);
    }
    return true;
}

json_t *chain_ids(Chain chain)
{
    json_t *ids = json_array();
    for_each(token, chain)
        json_array_insert_new(ids, 0, json_string(token->id));
    return ids;
}

json_t *token_json(Arena *arena, Chain chain, uint64_t now_ms)
{
    if (!chain.count)
        return json_object();
    const Token *token = &chain.items[0];
    Error fault;
    bool holds = token_holds(arena, chain, now_ms, &fault);
    json_t *object = json_pack("{ss sb ss* so ss ss so sI}", "token_id", token->id, "valid", holds,
                               "message", holds ? NULL : fault.message, "token_chain",
                               chain_ids(chain), "issued", timestamp_of(token->issued_ms).text,
                               "expires", timestamp_of(token->expires_ms).text, "calls",
                               token->calls ? json_integer((json_int_t)token->calls) : json_null(),
                               "calls_used", (json_int_t)token->used);
    json_object_update(object, token->scope);
    return object;
}

bool token_has_source(Chain chain, const char *source)
{
    const json_t *sources = chain.count ? json_object_get(chain.items[0].scope, "sources") : NULL;
    for (size_t i = 0; i < json_array_size(sources); i++)
        if (equal(json_string_value(json_array_get(sources, i)) ?: "", source))
            return true;
    return !json_array_size(sources);
}
