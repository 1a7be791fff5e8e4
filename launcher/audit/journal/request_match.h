/* What a condition's `target` means among tables, columns, functions and keys. */
#pragma once

#include <stdbool.h>

/* False for a pattern that can only be a path or an address. */
bool pattern_may_name_request(const char *pattern);
/* `target` is one of the guard's. */
bool request_target_matches(const char *pattern, const char *target);
/* The same for one of a call's `sql_tables`, whose server is not known. */
bool sql_table_matches(const char *pattern, const char *table);
