/* Finds where JSON values start and end. A parser would round large numbers and decimals, and take
 * ten times the memory; this changes and copies nothing. The text ends with a NUL. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"

enum {
    MAX_SCAN_DEPTH = 100 /* deeper output is text, so that it cannot break the caller's parser */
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

/* Why a text is not JSON. Zero is no fault. */
typedef struct {
    const char *at; /* the start of the innermost value that is wrong */
    bool is_too_deep;
    bool is_loose; /* set beforehand, by `scan_loosely` */
} ScanFault;

/* The end of the value that starts at `at`, or NULL. It does not check UTF-8. `fault` may be NULL.
 */
const char *scan_value(const char *at, ScanFault *fault);
/* The same, but it takes what Python's `json` writes too: NaN, Infinity and lone surrogates. */
const char *scan_loosely(const char *at);
/* A number as it is, or a string without its quotes and escapes. The caller frees the result, which
 * owns `decoded` and may be NULL. */
json_t *scan_decode(Span scalar, Span *decoded);
/* The other way: adds UTF-8 as a JSON string. */
void scan_add_string(Buffer *json, const Buffer *text);
/* The value under `name` in the object at `at`; or no span. It takes more than jansson does, so
 * that the gates get to refuse such arguments as a NaN or a key that comes twice. */
Span scan_member(const char *at, const char *name);
