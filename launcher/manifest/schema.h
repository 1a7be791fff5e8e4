/* JSON Schema 2020-12. A schema that Reach could only half apply is refused when it loads. */
#pragma once

#include "manifest/keys.h"

Decoder decode_schema;

/* Whether `instance` fits. If not, the error says which argument is wrong and what was expected. */
bool schema_accepts(const Schema *schema, const json_t *instance, Error *error);

bool schema_has_property(const json_t *schema, const char *name);
