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
