/* Holds one table to a tool's rules on tables, and to the lists of its sources. */
#pragma once

#include "policy/gates/input.h"

typedef struct {
    const char *schema; /* NULL where the call gives none */
    const char *name;
    bool is_named;  /* by the call itself; else only a deny list holds for it */
    bool is_sqlite; /* whose names have no letter case */
} UsedTable;

typedef struct {
    const char *fault;  /* "is denied"; NULL where the table passes */
    const char *remedy; /* with what is allowed */
    int line;
} TableVerdict;

/* `rules` are the deny lists of all its sources, with the allow list that holds for this table. */
TableVerdict table_verdict(Arena *arena, const Tool *tool, const RequestRules *rules,
                           UsedTable table, int64_t *work);
/* "use only these tables: a, b", by the narrowest list that can be shown; or NULL. */
const char *allowed_tables(Arena *arena, const Tool *tool, const RequestRules *rules);
