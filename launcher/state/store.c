#include "state/store.h"

bool store_works(const Store *store, Error *error)
{
    if (store->failure.reason != REASON_OK)
        *error = store->failure;
    return store->failure.reason == REASON_OK;
}

json_t *store_keep(Store *store, json_t *value)
{
    store->results = store->results ?: json_array();
    json_array_append_new(store->results, value);
    return value;
}
