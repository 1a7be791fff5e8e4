/* What the example tools share. They know nothing of Reach. */
#pragma once

#include <sqlite3.h>

/* The value of --NAME=VALUE or --NAME VALUE, or NULL. */
const char *option(char **argv, const char *name);

/* A file in $ORDERS_DATA, or else in ../data from this program. The caller frees the path. */
char *data_file(const char *name);

/* These end the program on any error. */
sqlite3 *open_database(const char *name, int flags);
sqlite3_stmt *prepare(sqlite3 *database, const char *sql);
/* Runs the statement to its end, printing each row's first column. Returns how many there were. */
int print_rows(sqlite3_stmt *statement);
/* The same for a query of that database, with `id` as its parameter. Returns an exit status. */
int print_by_id(const char *name, const char *sql, const char *id);
