/* The values of JSON Schema's `format` that Reach checks. */
#pragma once

#include "base/text.h"

/* One with neither a test nor a range only names a kind of value, as `password` does. */
typedef struct {
    const char *name;
    const char *example;
    bool (*fits)(const char *text);
    long double least, most; /* of an integer */
} Format;

/* NULL for any other. */
const Format *format_find(const char *name);
/* What to do about any other, to end a message with. */
const char *format_advice(Arena *arena, const char *name);
/* It lets a value of another type pass. */
bool format_takes(const Format *format, const json_t *value);
