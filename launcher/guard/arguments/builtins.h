/* Which of SQLite's pragmas, functions and table-valued functions a text may use. */
#pragma once

#include <sqlite3.h>

#include "base/strings.h"

/* `value` is NULL where the pragma only asks. */
bool pragma_is_harmless(const char *name, const char *value);
/* Whether its value is the name of a table. */
bool pragma_describes_table(const char *name);
/* Of those that this SQLite has. */
bool function_is_forbidden(const char *name);
/* Of those that it may lack, and the shell or a later version has. */
bool function_is_harmless(const char *name);
/* The table-valued functions that show no table's rows. */
Strings harmless_table_functions(Arena *arena);

/* Removes the modules that show a database's pages, and adds the shell's generate_series. */
void builtins_set_up(sqlite3 *connection);
/* Lets statements that call the function be prepared. It does nothing. */
bool builtins_add_stand_in(sqlite3 *connection, const char *function);
