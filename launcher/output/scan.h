/* Finds where JSON values start and end. A parser would round large numbers and decimals, and take
 * ten times the memory; this changes and copies nothing. The text ends with a NUL. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/text.h"

enum {
    MAX_OUTPUT_DEPTH = 100 /* deeper output is text, so that it cannot break the caller's parser */
};

typedef struct {
    const char *start;
    const char *end;
} Span;

static inline size_t span_size(Span span)
{
    return (size_t)(span.end - span.start);
}

static inline const char *scan_space(const char *at)
{
    while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')
        at++;
    return at;
}

/* The end of the value that starts at `at`, or NULL. It does not check UTF-8. `is_too_deep` may be
 * NULL. */
const char *scan_value(const char *at, bool *is_too_deep);
/* What a string's escapes stand for. The caller frees it. */
json_t *scan_decode(Span string);
