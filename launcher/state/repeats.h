/* Calls whose result serves again: those under an idempotency key, and those that are cached. */
#pragma once

#include "base/file.h"
#include "base/words.h"
#include "state/store.h"

typedef enum {
    REPEAT_RESERVED, /* its tool has not started */
    REPEAT_BEGUN,    /* running, or ended with an effect that nobody knows; it never expires */
    REPEAT_DONE,
    REPEAT_SETTLED, /* done, on a person's word */
} RepeatState;

/* A result as it went back, before the session's own limits. */
typedef struct {
    json_t *facts; /* may be NULL */
    Bytes output;
    Bytes errors;
} StoredResult;

typedef struct {
    const char *key;      /* a digest; NULL where there is none */
    const char *binding;  /* the digest of the arguments and the command */
    const char *reach_id; /* of the call that ran */
    const char *tool;
    const char *session; /* with which it ends, or NULL */
    uint64_t ttl_ms;
    RepeatState state;
    StoredResult kept;
    int64_t project;
    const char *manifest; /* whose path is that project; NULL where it has a name */
} Repeat;

/* That of the store's project, or of `former`, which it was before it got a name. */
Repeat repeat_by_key(Store *store, const char *key, int64_t former);
/* The manifests that hold this key under their paths. */
Strings repeat_holders(Store *store, const char *key);
Repeat repeat_by_call(Store *store, const char *reach_id);
/* Its time to live starts now. */
void repeat_save(Store *store, const Repeat *repeat);
void repeat_forget(Store *store, const Repeat *repeat);
