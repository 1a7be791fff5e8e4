/* JSON Schema 2020-12, to which an older draft is converted. A schema that Reach could only half
 * apply is refused when it loads. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "policy/yaml/settings.h"
#include "policy/yaml/tree.h"

typedef struct Subschema Subschema;

typedef struct {
    json_t *root;
    int line;
    const Subschema *rules;
} Schema;

/* The rules live in the arena of `problems`. The caller frees `root`. */
Schema schema_load(const Node *node, int line, Problems *problems, Problems *warnings);

/* Whether `instance` fits. If not, the error says which argument is wrong and what was expected,
 * and quotes nothing from within a `redacted` one. */
bool schema_accepts(const Schema *schema, const json_t *instance, Texts redacted, Error *error);

/* Each changes or searches the objects within `arguments` that the schema has
 * `properties` for, and fails at the match limit. */
/* Removes each null that stands for an optional property which cannot be null. */
bool schema_drop_nulls(const Schema *schema, json_t *arguments, Error *error);
bool schema_add_defaults(const Schema *schema, json_t *arguments, Error *error);
/* Fails for a key that the schema leaves unchecked, and that a tool may take for a property. */
bool schema_check_spelling(const Schema *schema, json_t *arguments, Error *error);

/* A tool's output under a check, in one piece or in many. */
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
/* Whether schema_add_defaults() would give that property a value. */
bool schema_has_default(const Schema *schema, const char *name);
