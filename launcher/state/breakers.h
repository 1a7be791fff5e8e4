/* Each tool's failures in a row. */
#pragma once

#include "state/store.h"

typedef struct {
    uint64_t failures;
    uint64_t opened_ms; /* the last failure, or the last trial since */
} Breaker;

Breaker breaker_load(Store *store, const char *tool);
void breaker_save(Store *store, const char *tool, Breaker breaker);
