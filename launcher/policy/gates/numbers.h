/* The numbers of a call's arguments as they were written, since a double loses digits. */
#pragma once

#include "base/file.h"
#include "base/text.h"

typedef struct {
    const json_t *value;
    const char *text;
} WrittenNumber;
typedef LIST(WrittenNumber) Numbers;

/* `parsed` is what jansson has made of `text`. */
Numbers numbers_as_written(Arena *arena, Bytes text, const json_t *parsed);

/* Both take a value that holds those very numbers in their order, and maybe others. */

/* A copy, with a string for each that has more digits than a double is sure to keep. */
json_t *numbers_keep_digits(Numbers numbers, const json_t *value);
Bytes numbers_write_json(Arena *arena, Numbers numbers, const json_t *value);
