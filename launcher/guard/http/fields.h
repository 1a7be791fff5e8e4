/* The fields of a head, or of a trailer. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

typedef struct {
    const char *name;
    const char *value;
} Field;
typedef LIST(Field) Fields;

/* The value of the first with that name, or NULL. */
const char *fields_find(Fields fields, const char *name);
size_t fields_count(Fields fields, const char *name);
void fields_remove(Fields *fields, const char *name);
/* In place of all with that name. */
void fields_set(Arena *arena, Fields *fields, const char *name, const char *value);

bool is_token(const char *text);
bool is_field_value(const char *text);
/* Whether a value such as "gzip, br;q=0.5" or "text/html; charset=utf-8" has the word as an item.
 */
bool value_lists(const char *value, const char *word);
/* Whether the Content-Type is gRPC's own. */
bool is_grpc(Fields fields);
