/* Locks on names. Each is a byte of one file, locked through the launcher's descriptor, so the
 * kernel frees it however the launcher ends. */
#pragma once

#include "state/store.h"

/* Zero holds none. */
typedef struct {
    bool is_open;
    int fd;
} Locks;

/* Both return whether nobody else holds it. A failure is the store's. */
bool lock_take(Locks *locks, Store *store, const char *name);
bool lock_is_free(Locks *locks, Store *store, const char *name);
void locks_release(Locks *locks);
