/* The store's SQLite database, which processes on one host share through the state folder. */
#pragma once

#include <sqlite3.h>

#include "base/file.h"
#include "state/store.h"

#define STORE_FOLDER "gates"

struct Connection {
    sqlite3 *database;
    bool is_in_transaction;
    DIR *folder; /* open with the database, and locked while this process may write */
    int logged_pages;
    int locks; /* the file of locks, which stays open when the database is closed; or -1 */
};

/* Makes an empty one where the store has none. */
Connection *connection_of(Store *store);
/* The folder that holds the database; or -1. */
int store_open_folder(const Store *store, Error *error);

typedef struct {
    bool is_number;
    uint64_t number;
    const char *text;   /* NULL, with no `json`, is NULL */
    const json_t *json; /* for a column of the type JSON TEXT */
    const Bytes *blob;  /* comes back as a string that need not be UTF-8 */
} Parameter;

/* clang-format off */
#define NUMBER(value) {true, (uint64_t)(value)}
#define TEXT(value) {.text = (value)}
#define JSON(value) {.json = (value)}
#define BLOB(value) {.blob = (value)}
/* clang-format on */

/* Returns a list of the rows, as objects. */
#define SQL(store, statement, ...)                                                                 \
    store_run(store, statement, (const Parameter[]){__VA_ARGS__},                                  \
              COUNT(((const Parameter[]){__VA_ARGS__})))
/* The first row, or NULL. */
#define SQL_ROW(...) json_array_get(SQL(__VA_ARGS__), 0)

json_t *store_run(Store *store, const char *text, const Parameter *parameters, size_t count);
Strings rows_texts(const Store *store, const json_t *rows, const char *column);
