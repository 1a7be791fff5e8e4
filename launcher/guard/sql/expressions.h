/* The expressions that may call a function or hold a query. */
#pragma once

#include "guard/sql/judge.h"

NodeRule judge_call, judge_operator, judge_subquery, judge_sort_key, judge_cast, judge_type,
    judge_fields, judge_index_key;
