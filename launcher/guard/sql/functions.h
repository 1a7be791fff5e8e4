/* Holds each function that a statement may call to the lists: by name, as a field, or behind an
 * operator, a cast or a domain. */
#pragma once

#include "guard/sql/judge.h"

/* For a call that is written as one. With `is_checked`, the builtin of that name has been judged by
 * its arguments. */
void use_function(Judge *judge, const PgQuery__FuncCall *call, bool is_checked);
/* For `thing.name`, which calls a function where there is no such column. Returns whether that
 * could be one which takes a whole row, or a cast of it. */
bool use_field(Judge *judge, const char *name);
void use_type(Judge *judge, const char *name);
/* Once all of the statement, or of a view, has been walked. */
void use_operators(Judge *judge);
