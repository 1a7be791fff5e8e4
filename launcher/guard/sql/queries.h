/* SELECT, and the statements that change rows: which names each clause can see. */
#pragma once

#include "guard/sql/judge.h"

/* Returns what the query gives, in which denied columns may still be. */
Columns walk_query(Judge *judge, const SqlNode *query);
/* For a query whose result is used: by the tool, by an expression, or to fill a table. */
void use_query(Judge *judge, const SqlNode *query);
bool is_query(const SqlNode *node);
