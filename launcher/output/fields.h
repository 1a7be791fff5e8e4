/* The names of the fields that went back, or did not. */
#pragma once

#include "base/buffer.h"
#include "base/text.h"

enum {
    MOST_FIELD_NAMES = 100
};

/* An object's keys may be its data: ID numbers, addresses, dates. */
bool looks_like_name(const char *name, size_t size);
/* Adds a path to `names`, an object. A name that looks like data, and all past the limit, becomes
 * `*`. The row itself is `.`. */
void fields_note(json_t *names, const char *path, size_t size);
/* As a list. `names` may be NULL. */
json_t *fields_json(const json_t *names);
/* Adds a name with all letter cases made one, as masks compare it. */
void fields_add_folded(Buffer *folded, const char *name, size_t size);
