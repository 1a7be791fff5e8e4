/* Calls whose result serves again: those under an idempotency key, and those that are cached. */
#pragma once

#include "base/file.h"
#include "manifest/words.h"
#include "state/store.h"

typedef enum {
    REPEAT_BEGUN, /* running, or ended in a way that nobody knows; it never expires */
    REPEAT_DONE,
    REPEAT_SETTLED, /* done, on a person's word */
} RepeatState;

/* A result as it went back, before the session's own limits. */
typedef struct {
    json_t *facts; /* may be NULL */
    Bytes output;
    Bytes errors;
} Kept;

typedef struct {
    const char *key;      /* a digest; NULL where there is none */
    const char *binding;  /* the digest of the arguments and the command */
    const char *reach_id; /* of the call that ran */
    const char *tool;
    const char *session; /* with which it ends, or NULL */
    uint64_t ttl_ms;
    RepeatState state;
    Kept kept;
} Repeat;

Repeat repeat_by_key(Store *store, const char *key);
Repeat repeat_by_call(Store *store, const char *reach_id);
/* Its time to live starts now. */
void repeat_save(Store *store, const Repeat *repeat);
void repeat_forget(Store *store, const Repeat *repeat);
void repeats_end_session(Store *store, const char *session);
