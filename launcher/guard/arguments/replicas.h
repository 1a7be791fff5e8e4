/* Copies the part of a database's schema that a call's texts can refer to. Statements are prepared
 * on the copies, so that one can make a table for the next, and no row is ever within their reach.
 */
#pragma once

#include "guard/arguments/databases.h"
#include "guard/arguments/inspect.h"

typedef struct {
    SchemaEntries entries; /* that are copied */
    Replica whole;         /* shows all that a statement reaches */
    /* Shows what a statement names itself: each view is a table here. A closed column has another
     * name and a column beside it, so that what refers to it by name or position fails. */
    Replica flat;
} Replicas;

/* They may not move afterwards. */
void replicas_make(Replicas *replicas, Arena *arena, SchemaEntries schema, Strings texts,
                   const RequestRules *rules);

/* The table or view of that name, or NULL. */
const SchemaEntry *replicas_find(const Replicas *replicas, const char *name);
/* The virtual table whose rows a table of that name may hold, or NULL. */
const SchemaEntry *replicas_owner_of(const Replicas *replicas, const char *name);
/* Whether the name may stand in the text as a word, in any letter case or quotes. */
bool mentions(const char *text, const char *name);
