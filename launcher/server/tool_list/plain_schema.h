/* A loaded schema, written again as JSON Schema 2020-12 in the forms that the model APIs take. A
 * rule that has no such form goes into the description of its part. */
#pragma once

#include "policy/manifest/manifest.h"

/* What an API refuses, beyond what they all do. */
typedef struct {
    bool refuses_rich_patterns;   /* those that Python's `re` cannot compile */
    bool refuses_rich_references; /* in a loop, or beside another rule */
    bool refuses_odd_names;       /* of arguments: any but ^[A-Za-z0-9_.-]{1,64}$ */
} Dialect;

/* An object, with all that it refers to under `$defs`. `source` is the schema as it was written,
 * for its `x-` notes; or NULL. The caller frees it. */
json_t *plain_schema(const Subschema *root, json_t *source, Dialect dialect);
/* Adds a sentence that gives `rules` to the `description` of `object`. */
void describe_rules(json_t *object, const char *subject, const json_t *rules);
/* Does nothing where `from` lacks the key. */
void move_member(json_t *from, json_t *to, const char *key);
