/* Sizes, times and counts as people write them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

typedef enum {
    UNIT_BYTES,
    UNIT_MILLISECONDS,
    UNIT_COUNT,
    UNIT_MILLICPUS,
    UNIT_COST, /* in thousandths */
    UNIT_SCORE,
} Unit;

/* Accepts only what comes to at least 1 of the unit. */
bool amount_parse(Unit unit, const char *text, uint64_t *amount);
/* The shortest exact spelling; 0 is `none`. */
const char *amount_format(Arena *arena, Unit unit, uint64_t amount);
/* "a size such as ...", for a message. */
const char *amount_example(Unit unit);
