/* Holds one relation to the lists of tables and columns. */
#pragma once

#include "guard/sql/judge.h"

/* A relation as the catalogue has it, or else as the statement names it. */
typedef struct {
    const json_t *known; /* or NULL */
    const char *schema;
    const char *name;
    const char *shown;
    bool is_only;
    Operation operation;
    bool may_get_columns; /* of its children, as a parent does that is altered */
} Relation;

/* `schema` may be NULL. */
const char *qualified(Judge *judge, const char *schema, const char *name);
void refuse_table(Judge *judge, const Relation *relation, const char *object, int line,
                  const char *hint);

void check_denied(Judge *judge, const Relation *relation);
/* One of the server's own goes by check_catalogue(), and any other by check_allowed(). */
bool is_system(const Judge *judge, const Relation *relation);
void check_catalogue(Judge *judge, const Relation *relation);
void check_allowed(Judge *judge, const Relation *relation);

/* Without a catalogue, only those that are denied are known. */
Columns columns_of(Judge *judge, const Relation *relation);
/* Each denial gets a message that names the columns which are left. */
void explain_denials(Judge *judge, const Relation *relation, Columns columns);
