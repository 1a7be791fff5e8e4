#include "state/sqlite/database.h"

#include <sys/file.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/path.h"
#include "state/folder.h"
#include "state/sqlite/tables.h"

enum {
    TIMEOUT_MS = 10000,
    CHECKPOINT_TIMEOUT_MS = 50,
    LONGEST_LOG_PAGES = 128,
};

Connection *connection_of(Store *store)
{
    if (!store->connection) {
        store->connection = allocate(sizeof *store->connection);
        *store->connection = (Connection){.locks = -1};
    }
    return store->connection;
}

static bool note_failure(Store *store, int code, const char *cause)
{
    const char *remedy;
    switch (code) {
    case SQLITE_BUSY:
    case SQLITE_PROTOCOL:
        remedy = "resume or end the process that holds it, which `lslocks` names";
        break;
    case SQLITE_FULL:
        remedy = state_remedy(ENOSPC);
        break;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_ERROR:
        remedy = "it is damaged, so " TABLES_REMEDY;
        break;
    default:
        remedy = state_remedy(sqlite3_system_errno(store->connection->database));
    }
    if (store->failure.reason == REASON_OK)
        error_set(&store->failure, REASON_STATE_UNAVAILABLE, 0,
                  "cannot use the state database %s: %s; %s", store->location, cause, remedy);
    return false;
}

static bool succeeded(Store *store, int code)
{
    return code == SQLITE_OK ||
           note_failure(store, code, sqlite3_errmsg(store->connection->database));
}

static bool execute(Store *store, const char *statements)
{
    return succeeded(store,
                     sqlite3_exec(store->connection->database, statements, NULL, NULL, NULL));
}

static int note_log(void *connection, sqlite3 *database, const char *name, int pages)
{
    (void)database, (void)name;
    ((Connection *)connection)->logged_pages = pages;
    return SQLITE_OK;
}

int store_open_folder(const Store *store, Error *error)
{
    int folder = -1;
    if (store->state_folder)
        folder = state_open_folder(store->arena, store->state_folder, STORE_FOLDER, error);
    else
        error_set(error, REASON_STATE_UNAVAILABLE, 0,
                  "there is no place for state; set $REACH_STATE_DIR or $HOME to an absolute path");
    if (folder < 0)
        error->reason = REASON_STATE_UNAVAILABLE;
    return folder;
}

/* Left to itself, SQLite would fold the log back in, and wait for the disk, as each call ends. */
static bool open_file(Store *store)
{
    SCOPED_FD int folder = store_open_folder(store, &store->failure);
    if (folder < 0)
        return false;
    store->location = path_join(store->arena, store->state_folder, STORE_FOLDER "/" TABLES_FILE);
    if (!tables_provide(store->arena, folder, store->location, &store->failure)) {
        store->failure.reason = REASON_STATE_UNAVAILABLE;
        return false;
    }
    if (!succeeded(store, sqlite3_open_v2(store->location, &store->connection->database,
                                          SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL)))
        return false;
    sqlite3_db_config(store->connection->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_wal_hook(store->connection->database, note_log, store->connection);
    store->connection->folder = allocated(fdopendir(take_fd(&folder)));
    return true;
}

static bool open_memory(Store *store)
{
    store->location = ":memory:";
    return succeeded(store, sqlite3_open(store->location, &store->connection->database)) &&
           execute(store, TABLES);
}

/* SQLite before 3.51.3 can lose a commit that resets the log just as another process begins a
 * checkpoint. So writers take turns, and each makes its checkpoint within its turn. */
static bool lock_for_writing(Store *store)
{
    if (store->is_in_memory)
        return true;
    if (state_lock(dirfd(store->connection->folder),
                   arena_format(store->arena, "%s-wal", store->location), &store->failure))
        return true;
    store->failure.reason = REASON_STATE_UNAVAILABLE;
    return false;
}

static void roll_back(Store *store)
{
    if (store->connection->is_in_transaction)
        sqlite3_exec(store->connection->database, "ROLLBACK", NULL, NULL, NULL);
    store->connection->is_in_transaction = false;
    if (store->connection->folder)
        flock(dirfd(store->connection->folder), LOCK_UN);
}

static bool open_transaction(Store *store, StoreMode mode)
{
    static const char *const OPENINGS[] = {
        [STORE_READS] = "BEGIN",
        [STORE_WRITES] = "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE",
        [STORE_WRITES_DURABLY] = "PRAGMA synchronous = FULL; BEGIN IMMEDIATE",
    };
    sqlite3_busy_timeout(store->connection->database, TIMEOUT_MS);
    store->connection->is_in_transaction =
        (mode == STORE_READS || lock_for_writing(store)) && execute(store, OPENINGS[mode]);
    if (!store->is_in_memory)
        store->now_ms = realtime_ms();
    return store->connection->is_in_transaction;
}

/* 0 where this Reach cannot use it. */
static uint64_t read_version(Store *store)
{
    uint64_t version = json_count_at(SQL_ROW(store, "PRAGMA user_version", {0}), "user_version");
    if (version > TABLES_VERSION)
        return fail(&store->failure, REASON_STATE_UNAVAILABLE,
                    "the state database %s is of format %llu, and this Reach reads format %d; "
                    "upgrade Reach",
                    store->location, (unsigned long long)version, TABLES_VERSION);
    return version ?: note_failure(store, SQLITE_NOTADB, "it is empty or not Reach's");
}

/* In one transaction, so that it happens wholly and once. */
static bool migrate(Store *store)
{
    roll_back(store);
    uint64_t version = open_transaction(store, STORE_WRITES_DURABLY) ? read_version(store) : 0;
    while (version && version < TABLES_VERSION && execute(store, MIGRATIONS[version]))
        version++;
    bool is_done = version == TABLES_VERSION &&
                   tables_mark(store->arena, dirfd(store->connection->folder), store->location,
                               &store->failure) &&
                   execute(store, "COMMIT");
    roll_back(store);
    return is_done;
}

static bool enter_transaction(Store *store)
{
    const Connection *connection = connection_of(store);
    if (store->failure.reason != REASON_OK || connection->is_in_transaction)
        return store->failure.reason == REASON_OK;
    bool is_new = !connection->database;
    if ((is_new && !(store->is_in_memory ? open_memory(store) : open_file(store))) ||
        !open_transaction(store, store->mode))
        return false;
    uint64_t version = is_new ? read_version(store) : TABLES_VERSION;
    return version == TABLES_VERSION ||
           (version && migrate(store) && open_transaction(store, store->mode));
}

uint64_t store_now(Store *store)
{
    enter_transaction(store);
    return store->now_ms;
}

void store_begin(Store *store, StoreMode mode)
{
    if (store->connection)
        roll_back(store);
    store->mode = mode;
}

/* The commit stands whether or not this works. */
static void checkpoint(Store *store)
{
    sqlite3_busy_timeout(store->connection->database, CHECKPOINT_TIMEOUT_MS);
    tables_sweep(store->connection->database, store->now_ms);
    sqlite3_wal_checkpoint_v2(store->connection->database, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL,
                              NULL);
    store->connection->logged_pages = 0;
}

bool store_commit(Store *store, Error *error)
{
    if (store->failure.reason == REASON_OK && store->connection &&
        store->connection->is_in_transaction && execute(store, "COMMIT")) {
        store->connection->is_in_transaction = false;
        if (store->connection->logged_pages >
            (store->mode == STORE_WRITES_DURABLY ? 0 : LONGEST_LOG_PAGES))
            checkpoint(store);
    }
    store_begin(store, STORE_READS);
    return store_works(store, error);
}

static void disconnect(Connection *connection)
{
    sqlite3_close(connection->database);
    close_folder(&connection->folder);
    connection->database = NULL;
    connection->folder = NULL;
}

void store_close(Store *store)
{
    store_begin(store, STORE_READS);
    if (store->connection && !store->is_in_memory)
        disconnect(store->connection);
}

void store_open_ahead(Store *store)
{
    if (access(path_join(store->arena, store->state_folder, STORE_FOLDER "/" TABLES_FILE), F_OK) <
        0)
        return;
    SQL(store, "SELECT 1 FROM sqlite_schema LIMIT 1", {0});
    store_begin(store, STORE_READS);
}

void store_adopt(Store *store, Store *ahead)
{
    int has_moved = 1;
    if (!ahead || !ahead->connection || !ahead->connection->database)
        return;
    if (ahead->failure.reason == REASON_OK)
        sqlite3_file_control(ahead->connection->database, NULL, SQLITE_FCNTL_HAS_MOVED, &has_moved);
    if (!has_moved) {
        store->location = ahead->location;
        store->connection = ahead->connection;
        ahead->connection = NULL;
    }
    store_close(ahead);
}

void store_free(Store *store)
{
    if (store->connection) {
        disconnect(store->connection);
        close_fd(&store->connection->locks);
    }
    free(store->connection);
    json_decref(store->results);
    *store = (Store){0};
}

static int bind(sqlite3_stmt *statement, int place, const Parameter *parameter)
{
    if (parameter->is_number)
        return sqlite3_bind_int64(statement, place, (sqlite3_int64)parameter->number);
    if (parameter->blob)
        return sqlite3_bind_blob64(statement, place, parameter->blob->data ?: "",
                                   parameter->blob->size, SQLITE_STATIC);
    if (parameter->json)
        return sqlite3_bind_text(statement, place,
                                 allocated(json_dumps(parameter->json, JSON_COMPACT)), -1, free);
    return sqlite3_bind_text(statement, place, parameter->text, -1, SQLITE_STATIC);
}

/* NULL where it is not what Reach wrote. */
static json_t *column_value(sqlite3_stmt *statement, int column)
{
    int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_NULL)
        return json_null();
    if (type == SQLITE_INTEGER)
        return json_integer(sqlite3_column_int64(statement, column));
    if (type == SQLITE_BLOB) {
        const char *bytes = sqlite3_column_blob(statement, column) ?: "";
        return json_stringn_nocheck(bytes, (size_t)sqlite3_column_bytes(statement, column));
    }
    const char *declared = sqlite3_column_decltype(statement, column) ?: "";
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return equal(declared, "JSON TEXT") ? json_loads(text, JSON_ALLOW_NUL, NULL)
           : equal(declared, "INT")     ? NULL
                                        : json_string(text);
}

json_t *store_run(Store *store, const char *text, const Parameter *parameters, size_t count)
{
    sqlite3_stmt *statement = NULL;
    if (!enter_transaction(store))
        return NULL;
    json_t *rows = store_keep(store, json_array());
    int code = sqlite3_prepare_v2(store->connection->database, text, -1, &statement, NULL);
    size_t used = (size_t)sqlite3_bind_parameter_count(statement);
    for (size_t i = 0; code == SQLITE_OK && i < count && i < used; i++)
        code = bind(statement, (int)i + 1, &parameters[i]);
    while (code == SQLITE_OK && (code = sqlite3_step(statement)) == SQLITE_ROW) {
        json_t *row = json_object();
        json_array_append_new(rows, row);
        for (int i = 0; i < sqlite3_column_count(statement); i++)
            if (json_object_set_new(row, sqlite3_column_name(statement, i),
                                    column_value(statement, i)) < 0)
                note_failure(store, SQLITE_CORRUPT, "a row is malformed");
        code = SQLITE_OK;
    }
    succeeded(store, code == SQLITE_DONE ? SQLITE_OK : code);
    sqlite3_finalize(statement);
    return store->failure.reason == REASON_OK ? rows : NULL;
}

Strings rows_texts(const Store *store, const json_t *rows, const char *column)
{
    Strings texts = {0};
    for (size_t i = 0; i < json_array_size(rows); i++)
        list_add(store->arena, &texts, json_text_at(json_array_get(rows, i), column));
    return texts;
}

const char *store_mask_key(Store *store)
{
    const char *key = json_string_at(SQL_ROW(store, "SELECT key FROM mask_keys", {0}), "key");
    if (!key)
        note_failure(store, SQLITE_CORRUPT, "it has no key for masks");
    return key;
}
