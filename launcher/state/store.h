/* What outlasts a call: sessions, counts, locks, approvals, tokens and stored results. The headers
 * beside this one are the interface, and sqlite/ keeps the data. A store connects when it is first
 * asked something, so a call that needs no state never touches it. After a failure every look-up
 * finds nothing, and nothing is committed. */
#pragma once

#include "base/error.h"
#include "base/text.h"

typedef enum {
    STORE_READS,
    STORE_WRITES,         /* and nobody else changes what it has read, until it ends */
    STORE_WRITES_DURABLY, /* the commit outlasts a power cut too */
} StoreMode;

typedef struct Connection Connection;

typedef struct {
    Arena *arena;
    const char *state_folder; /* NULL where there is no place for one */
    bool is_in_memory;        /* and on a clock that only its owner moves */
    uint64_t now_ms;
    int64_t project; /* whose counts, locks and keys these are */
    StoreMode mode;

    const char *location; /* for messages, once it has connected */
    Connection *connection;
    json_t *results; /* owns all that a look-up returns */
    Error failure;   /* the first */
} Store;

/* Drops what is not committed. What follows is one transaction. */
void store_begin(Store *store, StoreMode mode);
bool store_commit(Store *store, Error *error);
/* False, with the cause, once anything has failed. */
bool store_works(const Store *store, Error *error);
/* For a worker that has no call yet: connects, if there is any state and it works. */
void store_open_ahead(Store *store);
/* Takes over that connection, if it is still good. `ahead` may be NULL. */
void store_adopt(Store *store, Store *ahead);
/* Locks and results stay, and the next look-up connects again. */
void store_close(Store *store);
void store_free(Store *store);

/* When the transaction began, by the store's clock. It begins one where none is open. */
uint64_t store_now(Store *store);
/* Random, and made with the state, so that nobody without it can try values against a hash. */
const char *store_mask_key(Store *store);
/* Takes the value, and frees it with the results. */
json_t *store_keep(Store *store, json_t *value);
