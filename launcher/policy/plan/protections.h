/* Which mechanism holds each promise for one call. */
#pragma once

#include "policy/manifest/sandbox_types.h"

#define NO_PROTECTION "none"

typedef struct {
    const char *by[PROMISE_COUNT];
} Protections;
