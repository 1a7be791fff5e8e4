/* What a rule on tables needs beyond whole values: a database takes many spellings of one name. */
#pragma once

#include "base/text.h"
#include "policy/manifest/model.h"

#define UNCHECKED_SQL "holds SQL, and is none of the tool's `sql_arguments`"
#define UNCHECKED_SQL_REMEDY "send SQL only in those, or add this argument to them in the manifest"

bool is_table_rule(const ValueRule *rule);
/* As `join_table`, `fromTable` and `table_name` do, and `editable` does not. */
bool names_a_table(const char *key);
/* Whether a database could take the text for a table that the rule denies. */
bool table_may_be_denied(const ValueRule *rule, const char *text, int64_t *work);
/* The argument that holds SQL, "--" for the caller's command, or NULL. */
const char *table_sql_place(const json_t *arguments, Strings command, int64_t *work);
/* The arguments less the tool's `sql_arguments`. The caller frees it. */
json_t *arguments_but_sql(const Tool *tool, json_t *arguments);
