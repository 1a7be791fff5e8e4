/* The expressions that may call a function or hold a query. */
#pragma once

#include "guard/sql/judge.h"

NodeRule judge_call, judge_operator, judge_subquery, judge_sort_key, judge_cast, judge_type,
    judge_fields, judge_index_key;

/* In a PREPARE, gives a parameter its declared type, for when the server is asked to read it. */
void cast_parameter(Judge *judge, SqlNode *node);
