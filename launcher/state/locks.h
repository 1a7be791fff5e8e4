/* Locks on names. Each is a byte of one file, locked through the launcher's descriptor, so the
 * kernel frees it however the launcher ends. */
#pragma once

#include "state/store.h"

/* Both return whether nobody else holds it. A failure is the store's. */
bool lock_take(Store *store, const char *name);
bool lock_is_free(Store *store, const char *name);
void locks_release(Store *store);
