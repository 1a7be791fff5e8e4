/* YAML text as a tree of nodes, with aliases and merge keys applied, within stated limits. */
#pragma once

#include <jansson.h>

#include "policy/yaml/problems.h"

enum {
    TREE_MAX_DEPTH = 64,
    TREE_MAX_WEIGHT = 1000000, /* nodes once aliases are expanded; 64 bytes of text weigh as one */
    TREE_MAX_ENTRIES = 16384,  /* in one list or mapping, and anchors in the file */
};

typedef enum {
    NODE_NULL,
    NODE_SCALAR,
    NODE_LIST,
    NODE_MAPPING
} NodeKind;

typedef struct Node Node;

typedef struct {
    const Node *key; /* a scalar; NULL in a list */
    const Node *value;
    bool is_merged;
} Entry;

struct Node {
    NodeKind kind;
    int line;
    const char *text; /* as written; "" for a list or a mapping */
    bool is_plain;    /* unquoted, so that YAML gives it a type */
    LIST(Entry) entries;
    size_t weight;
    unsigned height;
};

/* Returns NULL, with a problem, where the text is not one YAML document. The nodes live in the
 * problems' arena. */
const Node *tree_parse(const char *text, size_t size, Problems *problems);

/* The value under `key`, or NULL. */
const Node *tree_get(const Node *mapping, const char *key);
/* A copy with a list of entries of its own. The nodes inside it are shared. */
Node *tree_copy(Arena *arena, const Node *node);
/* Plain scalars become numbers and booleans where JSON would read them so. */
json_t *tree_to_json(const Node *node);
