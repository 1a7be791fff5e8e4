/* Which mechanism holds each promise for one call, and whether that is enough to run it. */
#pragma once

#include "sandbox/setup/sandbox.h"

#define NO_PROTECTION "none"

typedef struct {
    const char *by[PROMISE_COUNT];
} Protections;

/* Fails, naming the promise, where one that the call needs would not hold and is not waived. */
bool protections_assess(const Sandbox *sandbox, Protections *protections, Error *error);
json_t *protections_json(const Protections *protections);
