/* The statements that change the schema. A write tool may use them on its own temporary tables. */
#pragma once

#include "guard/sql/judge.h"

NodeRule judge_create_table, judge_create_from_query, judge_create_view, judge_create_sequence,
    judge_create_type, judge_create_schema, judge_drop, judge_rename, judge_move, judge_upkeep,
    judge_create_index, judge_alter_table, judge_constraint, judge_comment;
/* For a relation that such a statement names, and for one that it only copies the columns of. */
NodeRule judge_altered, judge_like;
