/* Comparing C strings. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/memory.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static inline bool equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *text, const char *suffix);
/* A copy, with its ASCII letters in lower case. */
char *in_lower_case(Arena *arena, const char *text);
bool strings_contain(Strings strings, const char *text);
/* The number that the first `digits` characters spell, at most four; -1 unless all are hex. */
long hex_number(const char *text, size_t digits);
