#include "state/tokens.h"

#include "state/sqlite/database.h"

static const json_t *find(Store *store, const char *id)
{
    return SQL_ROW(store, "SELECT * FROM tokens WHERE id = ?", TEXT(id));
}

static Chain chain_from(Store *store, const json_t *row)
{
    Chain chain = {0};
    while (row && chain.count < LONGEST_TOKEN_CHAIN) {
        Token token = {json_text_at(row, "id"),        json_string_at(row, "parent"),
                       json_count_at(row, "issued"),   json_count_at(row, "expires"),
                       json_string_at(row, "revoked"), json_count_at(row, "calls"),
                       json_count_at(row, "used"),     json_object_get(row, "scope")};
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
    bool is_proven = equal(json_text_at(row, "digest"), token_digest(secret).hex);
    return chain_from(store, is_proven ? row : NULL);
}

const char *token_issue(Store *store, Token *token)
{
    const char *secret = token_new_secret(store->arena);
    Digest digest = token_digest(secret);
    token->id = token_id(store->arena, secret);
    SQL(store, "INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, NULL, ?, 0, ?)", TEXT(token->id),
        TEXT(digest.hex), TEXT(token->parent), TEXT(json_string_at(token->scope, "session")),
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
