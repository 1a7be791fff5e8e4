/* Regular expressions on hostile text, with a bound on the work that one call may cause. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

/* Steps for all the checks of one gate: a fraction of a second. */
#define WORK_LIMIT INT64_C(10000000)

typedef enum {
    REGEX_SEARCH,     /* anywhere in the text, and in ECMA-262's dialect, as JSON Schema has it */
    REGEX_PERMITTING, /* the whole text; `.` takes no line end, so a second line is not let in */
    REGEX_FORBIDDING, /* the whole text; neither a second line nor letter case hides anything */
} RegexUse;

typedef struct {
    const char *text;
    int line;
    const void *code; /* NULL where it did not compile */
} Regex;

/* Fills in `code`, which lives in the arena. Returns NULL, or what is wrong with the text. */
const char *regex_compile(Arena *arena, Regex *regex, RegexUse use);
/* Takes its steps from `work`. Once that is below zero, the answer means nothing. */
bool regex_matches(const Regex *regex, const char *text, size_t size, int64_t *work);
