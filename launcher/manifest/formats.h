/* The values of JSON Schema's `format` that Reach checks. */
#pragma once

#include <stdbool.h>

typedef struct {
    const char *name;
    const char *example;
    bool (*fits)(const char *text);
} Format;

/* NULL for any other. */
const Format *format_find(const char *name);
