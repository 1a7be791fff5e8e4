/* Judges SQL where there is no server to ask, and so by the names in it alone. */
#pragma once

#include "guard/sql/table_name.h"
#include "policy/manifest/sandbox_types.h"

typedef struct {
    const char *refusal;    /* what it tries, and what is allowed instead; NULL where it passes */
    bool is_about_table;    /* or about a column; else the kind of statement is refused */
    int line;               /* of the rule that refuses it; or 0 */
    LIST(TableName) tables; /* all that it names, but for the catalogues that are always open */
} SqlReading;

/* `text` may hold several statements. With `is_portable` it has to read the same in PostgreSQL,
 * MySQL and SQLite. It needs a stack of 8 MiB. */
SqlReading sql_read_by_names(Arena *arena, const char *text, const RequestRules *rules, Level level,
                             bool is_portable);
