/* YAML text as a tree of nodes, with aliases and merge keys applied, within stated limits. */
#pragma once

#include <jansson.h>

#include "policy/yaml/node.h"

/* Returns NULL, with a problem, where the text is not one YAML document. The nodes live in the
 * problems' arena. */
const Node *tree_parse(const char *text, size_t size, Problems *problems);

/* The value under `key`, or NULL. */
const Node *tree_get(const Node *mapping, const char *key);
/* A copy with a list of entries of its own. The nodes inside it are shared. */
Node *tree_copy(Arena *arena, const Node *node);
/* Plain scalars become numbers and booleans where JSON would read them so. */
json_t *tree_to_json(const Node *node);
