/* Rewrites a schema of an older draft, or of OpenAPI 3.0, as the 2020-12 schema that means the
 * same. Nothing else in Reach knows of those. */
#pragma once

#include "policy/yaml/tree.h"

/* Its numbers are settled too. A `$ref` keeps its text, which refs.c mends. */
const Node *schema_upgrade(const Node *node, Problems *problems, Problems *warnings);
