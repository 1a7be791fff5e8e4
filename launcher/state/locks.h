/* Locks on names. They are no part of a transaction, and end with their holder, however that ends.
 */
#pragma once

#include "state/store.h"

/* Both return whether nobody else holds it. A failure is the store's. */
bool lock_take(Store *store, const char *name);
bool lock_is_free(Store *store, const char *name);
/* All that the store holds. */
void locks_release(Store *store);
