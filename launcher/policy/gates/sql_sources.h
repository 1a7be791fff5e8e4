/* What a tool's data sources say of its SQL: what may run it, and under which lists. A source that
 * a stage or a token withholds counts too. */
#pragma once

#include "policy/gates/input.h"

typedef struct {
    Arena *arena;
    LIST(Source) all;   /* in the tool's order */
    RequestRules rules; /* of all, but for `allow_tables` */
    int lists_line;     /* of a list of tables or columns, the tool's own among them; or 0 */
    int unheld_line;    /* of such a source's list that no guard holds on a connection; or 0 */
    SqlServers servers;
} SqlSources;

SqlSources sql_sources_of(Arena *arena, const Manifest *manifest, const Tool *tool);
/* All of a question but its texts. The caller frees it. */
json_t *sql_sources_question(const GateInput *input, const Tool *tool, const SqlSources *sources);
/* The rules for a table of the SQLite database that these sources hold. */
RequestRules rules_in_database(const SqlSources *sources, const json_t *holders);
/* The rules for a table that may be anywhere. `with_database` are the sources that have one. */
RequestRules rules_by_name(const SqlSources *sources, const json_t *with_database);
