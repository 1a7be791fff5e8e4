/* The gates' SQLite database. It is opened by the first statement, so a call that needs no state
 * never touches it. After a failure every statement gives no rows, and nothing is committed. */
#pragma once

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#define STORE_FOLDER "gates"

typedef enum {
    STORE_READS,
    STORE_WRITES,
    STORE_WRITES_TO_DISK, /* the commit outlasts a power cut too */
} StoreMode;

typedef struct Store {
    Arena *arena;
    const char *state_folder; /* NULL where there is no place for one */
    bool is_in_memory;        /* and on a clock that only the caller moves */
    uint64_t now_ms;
    int64_t project; /* whose counts, locks and keys these are */

    const char *path;
    struct sqlite3 *database;
    StoreMode mode;
    bool is_in_transaction;
    DIR *folder; /* open with the database, and locked while this process may write */
    int logged_pages;
    bool has_locks;
    int locks;
    json_t *results; /* owns every row */
    Error failure;   /* the first */
} Store;

/* Drops what is not committed. The statements that follow are one transaction. */
void store_begin(Store *store, StoreMode mode);
bool store_commit(Store *store, Error *error);
/* False, with the cause, once any statement has failed. */
bool store_works(const Store *store, Error *error);
/* For a worker that has no call yet: opens the database, if there is one and it works. */
void store_open_ahead(Store *store);
/* Takes over that connection, unless its file has been moved or removed since. `ahead` may be NULL.
 */
void store_adopt(Store *store, Store *ahead);
/* Rows stay, and the next statement opens it again. */
void store_close(Store *store);
void store_free(Store *store);

/* The folder that holds the database; or -1. */
int store_open_folder(const Store *store, Error *error);
/* When the transaction began, which this makes it do. */
uint64_t store_now(Store *store);
/* Random, and made with the database, so that nobody without it can try values against a hash. */
const char *store_mask_key(Store *store);

/* The rest is for state/ alone, which holds all SQL. */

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
/* Takes the value, and frees it with the rows. */
json_t *store_keep(Store *store, json_t *value);
/* NULL for NULL. */
const char *row_text(const json_t *row, const char *column);
Strings rows_texts(const Store *store, const json_t *rows, const char *column);
