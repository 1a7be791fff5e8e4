/* Delegation tokens. Only a digest of each is stored. */
#pragma once

#include "base/digest.h"
#include "state/store.h"

enum {
    LONGEST_TOKEN_CHAIN = 16
};

/* In the scope of a token that an agent has made itself: the Reach ID of that call, and the name
 * under which the state keeps what that agent has read, unless its session says so. */
#define TOKEN_ISSUING_CALL "issuing_call"
#define TOKEN_READER "reader"

typedef struct {
    const char *id;
    const char *parent; /* or NULL */
    uint64_t issued_ms;
    uint64_t expires_ms;
    const char *revoked; /* how, or NULL */
    uint64_t calls;      /* 0: any number */
    uint64_t used;       /* by it and its descendants */
    /* `tools`, `sources` and `arguments`, and the names that it is bound to. What it leaves out is
     * not limited. It is already as narrow as its ancestors'. */
    json_t *scope;
} Token;

/* A token, and then its ancestors. */
typedef LIST(Token) Chain;

/* Both are empty where there is none. Only the secret itself proves that one holds a token. */
Chain token_by_secret(Store *store, const char *secret);
Chain token_by_id(Store *store, const char *id);
const char *token_new_secret(Arena *arena);
Digest token_digest(const char *secret);
/* The ID of a secret; any other text as it is. */
const char *token_id(Arena *arena, const char *text);
/* Fails with token_invalid where any of the chain has ended or is used up. */
bool token_holds(Arena *arena, Chain chain, uint64_t now_ms, Error *error);

/* Fills in the ID, and returns the secret. */
const char *token_issue(Store *store, Token *token);
void token_count_use(Store *store, Chain chain, int change);
void token_revoke(Store *store, const char *id);

/* The IDs, the oldest ancestor's first. */
json_t *chain_ids(Chain chain);
/* Its limits, uses and ancestors, as people get them. */
json_t *token_json(Arena *arena, Chain chain, uint64_t now_ms);
/* True for an empty chain. */
bool token_has_source(Chain chain, const char *source);
