/* JSON Schema 2020-12, to which an older draft is converted. A schema that Reach could only half
 * apply is refused when it loads. */
#pragma once

#include "manifest/keys.h"

Decoder decode_schema;

/* Whether `instance` fits. If not, the error says which argument is wrong and what was expected,
 * and quotes nothing from within a `redacted` one. */
bool schema_accepts(const Schema *schema, const json_t *instance, Texts redacted, Error *error);

/* A tool's output on trial, in one piece or in many. */
typedef struct {
    const Schema *schema;
    int64_t work;
    enum {
        PIECE_WHOLE,
        PIECE_LINE,
        PIECE_ITEM, /* of a list whose schema `judges_items_alone` */
    } kind;
    size_t index;
} Piece;

/* Whether any list fits once each of its items does. */
bool schema_judges_items_alone(const Schema *schema);
/* The error says what was expected, and quotes nothing of the value: not even a name. */
bool schema_accepts_piece(Piece *piece, const json_t *value, Error *error);

bool schema_has_property(const json_t *schema, const char *name);
