#include "audit/query/index.h"

#include <sqlite3.h>
#include <sys/stat.h>

#include "audit/query/calls.h"

/* A call that has ended has the position of its last record for a key, so words come in rising
 * order, which FTS5 needs to be quick. One that has not has a negative key and no words. */
static const char TABLES[] =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -16000;"
    "CREATE TABLE IF NOT EXISTS marks (one INTEGER PRIMARY KEY, mark);"
    "CREATE TABLE IF NOT EXISTS calls (key INTEGER PRIMARY KEY, id UNIQUE, time, first, places);"
    "CREATE INDEX IF NOT EXISTS calls_in_order ON calls (time, first);"
    "CREATE TABLE IF NOT EXISTS decisions (subject, place, PRIMARY KEY (subject, place))"
    "  WITHOUT ROWID;"
    "CREATE VIRTUAL TABLE IF NOT EXISTS words"
    "  USING fts5(text, content = '', detail = none, columnsize = 0, tokenize = ascii);";

typedef enum {
    PUT_CALL,
    PUT_WORDS,
    GET_CALL,
    GET_DECISIONS,
} Statement;

static const char *const STATEMENTS[INDEX_STATEMENTS] = {
    [PUT_CALL] = "INSERT OR REPLACE INTO calls VALUES (?, ?, ?, ?, ?)",
    [PUT_WORDS] = "INSERT INTO words (rowid, text) VALUES (?, ?)",
    [GET_CALL] = "SELECT places FROM calls WHERE id = ?",
    [GET_DECISIONS] = ("SELECT json_group_array(place) FROM (SELECT DISTINCT place FROM decisions "
                       "WHERE subject IN (SELECT value FROM json_each(?)) ORDER BY place)"),
};

enum {
    BUSY_TIMEOUT_MS = 10000
};

static bool works(Index *index, int code)
{
    if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE && !*index->failure)
        snprintf(index->failure, sizeof index->failure, "%s", sqlite3_errmsg(index->database));
    return !*index->failure;
}

static void execute(Index *index, const char *statements)
{
    if (!*index->failure)
        works(index, sqlite3_exec(index->database, statements, NULL, NULL, NULL));
}

/* NULL after a failure, which SQLite's functions bear. */
static sqlite3_stmt *prepare(Index *index, const char *text)
{
    sqlite3_stmt *statement = NULL;
    if (!*index->failure)
        works(index, sqlite3_prepare_v2(index->database, text, -1, &statement, NULL));
    return statement;
}

static void finalize(sqlite3_stmt **statement)
{
    sqlite3_finalize(*statement);
}

static sqlite3_stmt *cached(Index *index, Statement which)
{
    if (!index->statements[which])
        index->statements[which] = prepare(index, STATEMENTS[which]);
    return index->statements[which];
}

/* The next row's one column, as JSON. After the last, the statement can run again. */
static json_t *step(Index *index, sqlite3_stmt *statement)
{
    int code = *index->failure ? SQLITE_DONE : sqlite3_step(statement);
    if (works(index, code) && code == SQLITE_ROW) {
        json_t *value = json_loads((const char *)sqlite3_column_text(statement, 0) ?: "", 0, NULL);
        if (!value)
            snprintf(index->failure, sizeof index->failure, "a row is malformed");
        return value;
    }
    sqlite3_reset(statement);
    return NULL;
}

static void bind_text(sqlite3_stmt *statement, int parameter, const char *text)
{
    sqlite3_bind_text(statement, parameter, text, -1, SQLITE_STATIC);
}

void index_open(Index *index, const char *path)
{
    *index = (Index){0};
    mode_t mask = umask(S_IRWXG | S_IRWXO);
    works(index,
          sqlite3_open_v2(path, &index->database,
                          SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL));
    sqlite3_busy_timeout(index->database, BUSY_TIMEOUT_MS);
    execute(index, TABLES);
    umask(mask);
}

void index_close(Index *index)
{
    for (size_t i = 0; i < INDEX_STATEMENTS; i++)
        sqlite3_finalize(index->statements[i]);
    sqlite3_close(index->database);
    *index = (Index){0};
}

void index_remove(const char *path)
{
    static const char *const SUFFIXES[] = {"", "-wal", "-shm"};
    SCOPED(arena_free) Arena arena = {0};
    for (size_t i = 0; i < COUNT(SUFFIXES); i++)
        unlink(arena_format(&arena, "%s%s", path, SUFFIXES[i]));
}

json_t *index_mark(Index *index)
{
    if (!*index->failure && sqlite3_get_autocommit(index->database))
        execute(index, "BEGIN");
    SCOPED(finalize) sqlite3_stmt *statement = prepare(index, "SELECT mark FROM marks");
    return step(index, statement);
}

void index_commit(Index *index, const json_t *mark)
{
    SCOPED_MEMORY char *text = json_line(mark);
    SCOPED(finalize) sqlite3_stmt *statement = prepare(index, "REPLACE INTO marks VALUES (1, ?)");
    bind_text(statement, 1, text);
    step(index, statement);
    execute(index, "COMMIT");
    json_decref(index_mark(index));
}

void index_put_call(Index *index, const json_t *call, const json_t *positions)
{
    json_int_t first = json_integer_value(json_array_get(positions, 0));
    json_int_t last = json_integer_value(json_array_get(positions, json_array_size(positions) - 1));
    SCOPED_MEMORY char *listed = json_line(positions);
    sqlite3_stmt *statement = cached(index, PUT_CALL);
    sqlite3_bind_int64(statement, 1, call_has_ended(call) ? last : -first);
    bind_text(statement, 2, json_text_at(call, "reach_id"));
    sqlite3_bind_int64(statement, 3, (sqlite3_int64)record_ms(call, "time"));
    sqlite3_bind_int64(statement, 4, first);
    bind_text(statement, 5, listed);
    step(index, statement);
    if (!call_has_ended(call))
        return;
    SCOPED(buffer_free) Buffer words = {0};
    words_of_call(call, &words);
    statement = cached(index, PUT_WORDS);
    sqlite3_bind_int64(statement, 1, last);
    bind_text(statement, 2, buffer_text(&words));
    step(index, statement);
}

void index_put_decision(Index *index, const char *subject, Position position)
{
    SCOPED(finalize)
    sqlite3_stmt *statement = prepare(index, "REPLACE INTO decisions VALUES (?, ?)");
    bind_text(statement, 1, subject);
    sqlite3_bind_int64(statement, 2, (sqlite3_int64)position);
    step(index, statement);
}

static json_t *look_up(Index *index, Statement which, const char *key)
{
    sqlite3_stmt *statement = cached(index, which);
    bind_text(statement, 1, key);
    json_t *positions = step(index, statement);
    sqlite3_reset(statement);
    return positions ?: json_array();
}

json_t *index_call(Index *index, const char *id)
{
    return look_up(index, GET_CALL, id);
}

json_t *index_decisions(Index *index, const json_t *subjects)
{
    SCOPED_MEMORY char *list = json_line(subjects);
    return look_up(index, GET_DECISIONS, list);
}

/* A + keeps SQLite from going through all calls by their time. */
void index_search(Index *index, const Filter *filter, PositionsVisitor *visit, void *context)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(buffer_free) Buffer words = {0};
    words_of_filter(filter, &words);
    const char *narrowing = filter->id_prefix ? "id >= ?3 AND id < ?3 || '~'"
                            : words.size ? "key IN (SELECT rowid FROM words WHERE words MATCH ?3 "
                                           "UNION ALL SELECT key FROM calls WHERE key < 0)"
                                         : NULL;
    const char *time = narrowing ? "+time" : "time";
    const char *way = filter->newest ? "DESC" : "";
    SCOPED(finalize)
    sqlite3_stmt *statement =
        prepare(index, arena_format(&arena,
                                    "SELECT places FROM calls WHERE %s >= ?1 AND %s < ?2 AND %s "
                                    "ORDER BY %s %s, first %s",
                                    time, time, narrowing ?: "true", time, way, way));
    sqlite3_bind_int64(statement, 1, (sqlite3_int64)filter->since_ms);
    sqlite3_bind_int64(statement, 2, (sqlite3_int64)filter->until_ms ?: INT64_MAX);
    if (narrowing)
        bind_text(statement, 3, filter->id_prefix ?: buffer_text(&words));
    for (bool goes_on = true; goes_on;) {
        SCOPED_JSON json_t *positions = step(index, statement);
        goes_on = positions && visit(context, positions);
    }
}
