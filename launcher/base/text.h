/* Untrusted bytes as text, for JSON and for a terminal; and the nearest spelling of a word. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/strings.h"

static inline void release_json(json_t **value)
{
    json_decref(*value);
}
#define SCOPED_JSON SCOPED(release_json)

/* Makes jansson allocate as the rest of Reach does, so that none of its calls fails for memory. */
void json_setup(void);
/* A name as a JSON string, without loss: a byte that is not UTF-8, and each byte of a real U+FFFD,
 * becomes U+FFFD and two hex digits. NULL becomes null. */
json_t *json_name(const char *name);
/* The same for bytes that may hold a NUL. */
json_t *json_bytes(const char *data, size_t size);
json_t *json_names(Strings names);
/* The other way. */
const char *name_from_json(Arena *arena, const char *text);
/* A program's output as a JSON string: what is not UTF-8 becomes U+FFFD. */
json_t *json_output(const char *data, size_t size);
/* The string under `key`, or "". */
const char *json_text_at(const json_t *object, const char *key);
bool json_flag_at(const json_t *object, const char *key);
/* The same, or NULL. */
const char *json_string_at(const json_t *object, const char *key);
/* The integer under `key`, or 0. */
uint64_t json_count_at(const json_t *object, const char *key);
/* Adds to that integer, and returns what it was. */
uint64_t json_count_up(json_t *object, const char *key, uint64_t more);
/* The value under `key`, which `make` makes where it is missing. */
json_t *json_part(json_t *object, const char *key, json_t *(*make)(void));
/* How deeply arrays and objects nest in it: 0 for any other value. */
unsigned json_depth(const json_t *value);
/* One line of JSON, without its end. The caller frees it. */
char *json_line(const json_t *value);

/* Escapes whatever a terminal would act on or hide. */
char *printable(Arena *arena, const char *text);
/* For a file that people read: the text of a JSON string, in which what they could not see is
 * spelled as json_name() spells a stray byte. */
char *visible(Arena *arena, const char *text);
/* Prints one line, escaped as printable() does. */
void print_line(FILE *stream, const char *format, ...) PRINTF(2);

/* Adds a line, escaped as printable() does. */
void buffer_add_line(Buffer *buffer, const char *format, ...) PRINTF(2);
/* Adds the value as one line, with its end. */
void buffer_add_json(Buffer *buffer, const json_t *value);

/* Finds the candidate that a mistyped word most likely meant. */
typedef struct {
    const char *typed;
    const char *best; /* NULL while no candidate is near enough */
    size_t distance;
} Spelling;

void spelling_offer(Spelling *spelling, const char *candidate);
/* "; did you mean `best`?", or `otherwise`. */
const char *spelling_advice(Arena *arena, const Spelling *spelling, const char *otherwise);
