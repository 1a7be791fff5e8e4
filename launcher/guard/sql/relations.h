/* Holds each table, view or sequence that a statement names to the lists, with all the data that it
 * leads to. */
#pragma once

#include "guard/sql/judge.h"

typedef enum {
    USE_READ,
    USE_ROWS,   /* to change them */
    USE_SCHEMA, /* to change or drop the relation itself */
    USE_NEW,    /* to make it */
} RelationUse;

typedef struct {
    TableName table;
    bool is_only; /* without its children */
    bool is_temporary;
    int location; /* in the text; or -1 */
} RelationName;

RelationName relation_named(const PgQuery__RangeVar *name);
/* Returns its columns. */
Columns use_relation(Judge *judge, RelationName name, RelationUse use);
/* Whether it is one of the session's own temporary ones. */
bool relation_is_own(Judge *judge, RelationName name);
/* And no view, which would change the rows of another. */
bool relation_has_own_rows(Judge *judge, RelationName name);
/* The other schemas that have one of that name. */
const json_t *relation_namesakes(Judge *judge, RelationName name);
/* Whether others' views, functions, tables or columns are made from it. */
bool relation_has_dependants(Judge *judge, RelationName name);
