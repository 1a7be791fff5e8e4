/* Counts within sliding windows. */
#pragma once

#include "state/store.h"

typedef struct {
    int64_t meter;
    int64_t caller; /* tells it from the others of its meter */
    uint64_t amount;
    uint64_t window_ms;
    uint64_t total; /* of the meter, with this use */
} Use;
typedef LIST(Use) Uses;

/* Fills in the total. Returns 0 where the use fits under the limit now, and else how long until it
 * does. The amount is at most the limit. */
uint64_t meter_wait_ms(Store *store, Use *use, uint64_t limit);
/* In the transaction that measured it. */
void meter_add(Store *store, const Use *use);
void meter_take_back(Store *store, const Use *use);
