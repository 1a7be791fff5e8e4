#include "state/tokens.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/digest.h"

#define SECRET_PREFIX "reach_"
#define REMEDY "; ask its issuer for a new one"

static Digest digest_of_secret(const char *secret)
{
    return digest_of(secret, strlen(secret));
}

const char *token_id(Arena *arena, const char *text)
{
    return starts_with(text, SECRET_PREFIX)
               ? arena_format(arena, "tk_%.16s", digest_of_secret(text).hex)
               : text;
}

static const json_t *find(Store *store, const char *id)
{
    return SQL_ROW(store, "SELECT * FROM tokens WHERE id = ?", TEXT(id));
}

static Chain chain_from(Store *store, const json_t *row)
{
    Chain chain = {0};
    while (row && chain.count < LONGEST_TOKEN_CHAIN) {
        Token token = {json_text_at(row, "id"),      row_text(row, "parent"),
                       json_count_at(row, "issued"), json_count_at(row, "expires"),
                       row_text(row, "revoked"),     json_count_at(row, "calls"),
                       json_count_at(row, "used"),   json_object_get(row, "scope")};
        list_add(store->arena, &chain, token);
        if (!token.parent)
            return chain;
        row = find(store, token.parent);
    }
    return (Chain){0};
}

Chain token_by_id(Store *store, const char *id)
{
    return chain_from(store, find(store, id));
}

/* How long a comparison of digests takes says nothing of the secret. */
Chain token_by_secret(Store *store, const char *secret)
{
    const json_t *row = find(store, token_id(store->arena, secret));
    bool is_proven = equal(json_text_at(row, "digest"), digest_of_secret(secret).hex);
    return chain_from(store, is_proven ? row : NULL);
}

bool token_holds(Store *store, Chain chain, Error *error)
{
    if (!chain.count)
        return fail(error, REASON_TOKEN_INVALID,
                    "the token is not one that this state folder knows; give all that `reach token "
                    "issue` printed, which starts with " SECRET_PREFIX);
    for_each(token, chain) {
        const char *which = arena_format(store->arena, "the token%s %s",
                                         token == chain.items ? "" : "'s ancestor", token->id);
        if (token->revoked)
            return fail(error, REASON_TOKEN_INVALID, "%s %s" REMEDY, which, token->revoked);
        if (token->expires_ms <= store_now(store))
            return fail(error, REASON_TOKEN_INVALID, "%s expired at %s" REMEDY, which,
                        timestamp_of(token->expires_ms).text);
        if (token->calls && token->used >= token->calls)
            return fail(error, REASON_TOKEN_INVALID, "%s has used up its calls, %" PRIu64 REMEDY,
                        which, token->calls);
    }
    return true;
}

const char *token_issue(Store *store, Token *token)
{
    const char *secret = arena_format(store->arena, SECRET_PREFIX "%s", digest_random().hex);
    Digest digest = digest_of_secret(secret);
    token->id = token_id(store->arena, secret);
    SQL(store, "INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, NULL, ?, 0, ?)", TEXT(token->id),
        TEXT(digest.hex), TEXT(token->parent), TEXT(row_text(token->scope, "session")),
        NUMBER(token->issued_ms), NUMBER(token->expires_ms), NUMBER(token->calls),
        JSON(token->scope));
    return secret;
}

void token_count_use(Store *store, Chain chain, int change)
{
    for_each(token, chain)
        SQL(store, "UPDATE tokens SET used = used + ? WHERE id = ?", NUMBER(change),
            TEXT(token->id));
}

void token_revoke(Store *store, const char *id)
{
    SQL(store, "UPDATE tokens SET revoked = 'was revoked' WHERE id = ? AND revoked IS NULL",
        TEXT(id));
}

size_t tokens_end_session(Store *store, const char *session)
{
    return json_array_size(SQL(store,
                               "UPDATE tokens SET revoked = 'ended with its session' WHERE "
                               "expires > ? AND session = ? AND revoked IS NULL RETURNING id",
                               NUMBER(store_now(store)), TEXT(session)));
}

json_t *chain_ids(Chain chain)
{
    json_t *ids = json_array();
    for_each(token, chain)
        json_array_insert_new(ids, 0, json_string(token->id));
    return ids;
}
