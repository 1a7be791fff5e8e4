/* PostgreSQL's own scanner and grammar, from libpg_query. All that they make is the arena's. */
#pragma once

#include <pg_query/pg_query.pb-c.h>

#include "base/strings.h"

typedef PgQuery__Node SqlNode;

typedef struct {
    const char *message;
    int position; /* in characters, from 1; or 0 */
} SyntaxError;

/* Each returns NULL, and fills `error`, for a text that it cannot read. The second recurses as
 * deeply as the text nests, so it is for tokens_parse alone. */
const PgQuery__ScanResult *tree_scan(Arena *arena, const char *text, SyntaxError *error);
const PgQuery__ParseResult *tree_parse_sql(Arena *arena, const char *text, SyntaxError *error);
/* Of the PostgreSQL whose grammar this is: 15. */
int tree_grammar_version(void);

/* What a node holds; NULL for an empty one. */
static inline const ProtobufCMessage *node_content(const SqlNode *node)
{
    return node && node->node_case ? (const ProtobufCMessage *)node->alias : NULL;
}

/* The node's content if it is of that kind, as in AS(node, a_const, A_CONST); else NULL. */
#define AS(node, field, KIND)                                                                      \
    ((node) && (node)->node_case == PG_QUERY__NODE__NODE_##KIND ? (node)->field : NULL)

typedef LIST(SqlNode *) SqlNodes;
/* A repeated field, as in NODES(select, from_clause). */
#define NODES(message, field) ((SqlNodes){(message)->field, (message)->n_##field})

/* The text of a String; else NULL. */
const char *node_name(const SqlNode *node);
/* The same for the one that stands `back` places before the last, or NULL where there is none. */
const char *name_from_end(SqlNodes names, size_t back);
/* A constant as text, where it is a string, perhaps cast to `text`, or a number; else NULL. */
const char *node_constant(Arena *arena, const SqlNode *node);
