/* JSON values by what they mean, and not by how they were written. */
#pragma once

#include "base/text.h"

/* Gives what takes the place of a value that is no list or object, or NULL to keep it. */
typedef json_t *Replace(const json_t *value, const void *context);

/* A copy with each such value replaced. The caller frees it. */
json_t *value_map(const json_t *value, Replace *replace, const void *context);
/* The same, and each key is replaced as a string would be. */
json_t *value_map_with_keys(const json_t *value, Replace *replace, const void *context);

/* `name` is the nearest key above the value, so an item of a list has that of its list. */
typedef bool ValueTest(const char *name, const json_t *value, const void *context);

/* Whether the value passes, or any within it. Those come first. */
bool value_holds(const char *name, const json_t *value, ValueTest *test, const void *context);
/* A copy in which 2.0 is 2, so that json_equal() agrees with arithmetic. The caller frees it. */
json_t *value_normal(const json_t *value);
/* The same text for equal values, in whatever order their keys came. */
const char *value_key(Arena *arena, const json_t *value);
/* A string as it is; any other value as JSON, a number with no more digits than it needs. */
const char *value_spelling(Arena *arena, const json_t *value);
/* The items of a list; any other value stands for a list of one. NULL past the last. */
const json_t *value_item(const json_t *value, size_t index);
/* Whether a number is a whole multiple of another in decimal, so that 19.99 is one of 0.01. */
bool value_is_multiple(const json_t *number, const json_t *of);
/* A string as it is, null as "", a list or an object as its items with `separator` between. */
const char *value_listed(Arena *arena, const json_t *value, const char *separator);
