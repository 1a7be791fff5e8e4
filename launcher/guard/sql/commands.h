/* The statements that are neither queries nor changes of the schema. */
#pragma once

#include "guard/sql/judge.h"

/* For a query that is a statement's own, and that the server can thus be asked to read. */
void judge_main_query(Judge *judge, const SqlNode *query);

NodeRule judge_transaction, judge_explain, judge_copy, judge_declare, judge_fetch, judge_prepare,
    judge_execute, judge_deallocate, judge_discard, judge_lock, judge_truncate, judge_vacuum,
    judge_refresh, judge_procedure;

/* Runs what that PREPARE has made. */
void run_prepared(Judge *judge, const PgQuery__PrepareStmt *prepare);
/* For what the guard cannot see into or count. `what` names it: DO. */
void require_no_limits(Judge *judge, const char *what, Level level, bool heeds_lists);
