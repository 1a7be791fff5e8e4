/* Fills a node with entries: each key once, and merge keys applied. For tree.c alone. */
#pragma once

#include <jansson.h>

#include "policy/yaml/node.h"

typedef struct {
    Node *node;
    Problems *problems;
    json_t *places; /* of its entries by key, once there are many */
    const Node *merge_key;
} Mapping;

/* Both are false, with a problem, where the node is full. */
bool has_room(Problems *problems, const Node *node);
bool mapping_add(Mapping *mapping, const Node *key, const Node *value);
void mapping_finish(Mapping *mapping);
