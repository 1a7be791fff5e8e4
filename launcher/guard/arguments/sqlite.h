/* Judges SQL for SQLite databases: the kinds of its statements, its functions and its columns. It
 * finds the tables, which the gate judges. */
#pragma once

#include "guard/arguments/replicas.h"

typedef struct {
    Replicas replicas;
    Strings named;   /* by the text that was read last */
    Strings reached; /* by it, through views and virtual tables too */
} SqliteDatabase;

typedef struct {
    Arena *arena;
    Level level;
    bool has_lists; /* some tables or columns are closed */
    LIST(SqliteDatabase) databases;
    const char *refusal; /* this and the next two are as in SqlReading */
    bool is_about_table;
    int line;
    bool is_unknown; /* the refusal is only that no database can prepare a statement */
} SqliteReader;

/* Each statement is judged in each database that can prepare it. A tool may put more text behind
 * one that is not `is_last`. */
bool sqlite_read_text(SqliteReader *reader, const char *text, bool is_last);
/* Takes the text for the name of a table that is read whole; or, failing that, each of its words.
 */
bool sqlite_read_name(SqliteReader *reader, const char *text);
