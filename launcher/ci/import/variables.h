/* The ${...} that clients fill in: ${env:NAME}, ${NAME:-default}, ${input:id} and folders. */
#pragma once

#include "ci/import/client_file.h"

typedef struct {
    const char *start; /* NULL where there is none */
    const char *end;
    const char *variable; /* in which Reach gets the value; NULL for a folder */
    const char *value;    /* as it would be now; or NULL */
    bool is_asked;        /* of the client's user, who may well type a secret */
    bool has_default;
} Reference;

/* The first in `text`. */
Reference reference_next(Arena *arena, const ClientFile *client, const char *text);
/* NULL where one has no value now. */
const char *references_fill(Arena *arena, const ClientFile *client, const char *text, Error *error);
/* In capitals, with `_` for what a variable's name cannot hold. */
const char *variable_name(Arena *arena, const char *text);
