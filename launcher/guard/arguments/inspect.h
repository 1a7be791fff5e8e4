/* Has SQLite prepare a statement, and notes all that it would do. The authorizer tells most of
 * that. It is silent on a table that only USING or NATURAL refers to, so the program is read as
 * well. */
#pragma once

#include <sqlite3.h>

#include "policy/manifest/sandbox_types.h"

#define ROWID "ROWID" /* as the authorizer names it */

/* A column that `deny_columns` closes. */
typedef struct {
    const char *table;
    const char *name;
    int line;
} ClosedColumn;
typedef LIST(ClosedColumn) ClosedColumns;

/* How a program refers to a table: by a root page, or a virtual table's address. */
typedef struct {
    const char *mark;
    const char *table; /* NULL for a harmless table-valued function */
} TableMark;

/* All zero until the statement shows otherwise. */
typedef struct {
    const char *fault;     /* SQLite's words, where it cannot prepare the statement */
    const char *forbidden; /* what it uses that no tool may: "ATTACH" */
    const char *function;  /* one that SQLite lacks, and the manifest does not allow */
    const char *opaque;    /* what it makes whose tables SQLite does not tell: "a trigger" */
    const char *end;
    Level level;
    Strings tables;
    Strings contexts; /* the views, WITH queries and triggers in which it does something */
    ClosedColumn closed;
    const char *defined; /* the table or view that it makes, alters or drops */
    bool makes_view;
    bool drops;
    bool only_explains;
} Inspection;

/* An empty database in memory. */
typedef struct {
    Arena *arena;
    const RequestRules *rules;
    sqlite3 *connection;
    ClosedColumns generated; /* that may be computed from a closed one, or are its ROWID */
    Strings stand_ins;       /* for functions */
    Strings table_functions; /* the harmless ones that may be needed */
    LIST(TableMark) marks;
    Inspection *seen; /* while a statement is being prepared */
} Replica;

void replica_open(Replica *replica, Arena *arena, const RequestRules *rules);
/* After each change of its schema. */
void replica_find_marks(Replica *replica);
/* Of the first statement in `sql`. */
Inspection replica_inspect(Replica *replica, const char *sql);
/* Runs what sqlite3_mprintf makes of the format. Returns NULL, or SQLite's words. */
const char *replica_run(Replica *replica, const char *format, ...);
/* The first column of each row. The query gets `parameter` as ?1. */
Strings replica_ask(Replica *replica, const char *query, const char *parameter);
/* A query of the whole table. */
const char *query_of_table(Arena *arena, const char *table);

/* Its `table` is NULL where the column is open. */
ClosedColumn column_closure(const Replica *replica, const char *table, const char *column);
ClosedColumns closed_columns(Replica *replica, const char *table);
