/* Finds what a column's name may mean. Where the server could take it for either of two things, it
 * counts as both, so that no mistake about scopes can let a denied column through. */
#pragma once

#include "guard/sql/judge.h"

/* The first that is denied, or NULL. */
const Objection *columns_denial(Columns columns);
/* Each refuses the statement if it meets a denied column. */
void use_columns(Judge *judge, Columns columns, Operation operation);
void use_named_column(Judge *judge, Columns columns, const char *name, Operation operation);

void columns_append(Judge *judge, Columns *columns, Columns more);
/* With the first of them renamed, as by `AS t(a, b)`. */
Columns columns_renamed(Judge *judge, Columns columns, SqlNodes names);
/* Those of a join. */
Columns columns_joined(Judge *judge, Columns left, Columns right, const PgQuery__JoinExpr *join);

/* What a reference gives as an item of a SELECT list, where a denied column may still pass. */
Columns columns_referred_to(Judge *judge, const PgQuery__ColumnRef *reference);
NodeRule judge_column;
bool columns_have(const Judge *judge, Columns columns, const char *name);
