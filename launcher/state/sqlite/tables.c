#include "state/sqlite/tables.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/path.h"
#include "state/folder.h"

/* A row whose `project` is 0 is from format 1, and counts for every project until it expires. */
#define USES                                                                                       \
    "CREATE TABLE uses(meter INT, project INT, total INT, amount INT, expires INT, caller INT,"    \
    " PRIMARY KEY(meter, project, total)) WITHOUT ROWID;"                                          \
    "CREATE INDEX use_ends ON uses(expires);"
#define BREAKERS                                                                                   \
    "CREATE TABLE breakers(tool TEXT, project INT, failures INT, opened INT,"                      \
    " PRIMARY KEY(tool, project)) WITHOUT ROWID;"
#define READINGS                                                                                   \
    "CREATE TABLE readings(session TEXT, reader TEXT, kind TEXT, name TEXT, time INT,"             \
    " is_assigned INT, PRIMARY KEY(session, reader, kind, name)) WITHOUT ROWID;"                   \
    "CREATE INDEX reading_times ON readings(time); CREATE INDEX readers ON readings(reader);"
#define REPEATS                                                                                    \
    "CREATE TABLE repeats(key TEXT, project INT, manifest BLOB, binding TEXT, reach_id TEXT,"      \
    " tool TEXT, session TEXT, state TEXT, ttl INT, expires INT, facts JSON TEXT, output BLOB,"    \
    " errors BLOB, PRIMARY KEY(key, project));"                                                    \
    "CREATE INDEX repeat_ends ON repeats(expires);"

/* Times are milliseconds since 1970, and costs are thousandths. Small pages keep the log short,
 * which each launcher reads whole. */
/* clang-format off */
const char TABLES[] =
    "PRAGMA page_size = 1024; PRAGMA journal_mode = MEMORY; BEGIN; PRAGMA user_version = 2;"
    "CREATE TABLE sessions(id TEXT PRIMARY KEY, began INT, expires INT, idle INT, resets INT,"
    " stage TEXT, calls INT, cost INT, denials INT, rows INT, bytes INT, effects INT,"
    " notes JSON TEXT) WITHOUT ROWID;"
    "CREATE INDEX session_ends ON sessions(expires);"
    "CREATE TABLE tokens(id TEXT PRIMARY KEY, digest TEXT, parent TEXT, session TEXT, issued INT,"
    " expires INT, revoked TEXT, calls INT, used INT, scope JSON TEXT) WITHOUT ROWID;"
    "CREATE INDEX token_ends ON tokens(expires);"
    "CREATE TABLE approvals(id TEXT PRIMARY KEY, binding TEXT, state TEXT, session TEXT,"
    " agent TEXT, asked INT, expires INT, decision JSON TEXT, request JSON TEXT);"
    "CREATE INDEX approval_bindings ON approvals(binding, expires);"
    "CREATE INDEX approval_ends ON approvals(expires);"
    USES BREAKERS READINGS REPEATS
    "CREATE TABLE mask_keys(key TEXT); INSERT INTO mask_keys VALUES (hex(randomblob(32)));"
    "COMMIT; PRAGMA journal_mode = WAL;";

#define REBUILD(table, layout, values) \
    "ALTER TABLE " table " RENAME TO old;" layout \
    "INSERT INTO " table " SELECT " values " FROM old; DROP TABLE old;"

const char *const MIGRATIONS[TABLES_VERSION] = {
    [1] = "DROP INDEX use_ends; DROP INDEX reading_times; DROP INDEX repeat_ends;"
          REBUILD("uses", USES, "meter, 0, total, amount, expires, caller")
          REBUILD("breakers", BREAKERS, "tool, 0, failures, opened")
          REBUILD("readings", READINGS, "session, '', kind, name, time, 1")
          REBUILD("repeats", REPEATS, "key, 0, NULL, binding, reach_id, tool, session, state, ttl,"
                                      " expires, facts, output, errors")
          "PRAGMA user_version = 2;",
};
/* clang-format on */

/* Tokens and approvals stay for a week, for people to look up. So does what an idle session has
 * read, which its agent may still have in mind. */
#define SWEEP                                                                                      \
    "BEGIN IMMEDIATE;"                                                                             \
    "DELETE FROM uses WHERE (meter, project, total) IN"                                            \
    " (SELECT meter, project, total FROM uses WHERE expires <= %1$llu LIMIT 500);"                 \
    "DELETE FROM sessions WHERE id IN (SELECT id FROM sessions WHERE expires <= %1$llu LIMIT "     \
    "100);"                                                                                        \
    "DELETE FROM tokens WHERE id IN (SELECT id FROM tokens WHERE expires <= %2$llu LIMIT 100);"    \
    "DELETE FROM approvals WHERE id IN"                                                            \
    " (SELECT id FROM approvals WHERE expires <= %2$llu LIMIT 100);"                               \
    "DELETE FROM readings WHERE (session, reader, kind, name) IN"                                  \
    " (SELECT session, reader, kind, name"                                                         \
    " FROM readings WHERE time <= %2$llu AND session NOT IN (SELECT id FROM sessions) LIMIT 100);" \
    "DELETE FROM repeats WHERE rowid IN"                                                           \
    " (SELECT rowid FROM repeats WHERE expires <= %1$llu LIMIT 100);"                              \
    "COMMIT;"
#define WEEK_MS (7ULL * 24 * 3600 * 1000)

void tables_sweep(sqlite3 *database, uint64_t now_ms)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *statements = arena_format(&arena, SWEEP, (unsigned long long)now_ms,
                                          now_ms > WEEK_MS ? now_ms - WEEK_MS : 0);
    if (sqlite3_exec(database, statements, NULL, NULL, NULL) != SQLITE_OK)
        sqlite3_exec(database, "ROLLBACK", NULL, NULL, NULL);
}

/* It gets its name only when whole, so an empty or partial one is known to be damaged. */
static bool make_database(Arena *arena, int folder, const char *path, Error *error)
{
    static const char *const LEFT_OVER[] = {"-shm", ".new", ".new-wal", ".new-shm"};
    for (size_t i = 0; i < COUNT(LEFT_OVER); i++)
        unlinkat(folder, arena_format(arena, TABLES_FILE "%s", LEFT_OVER[i]), 0);
    const char *draft = arena_format(arena, "%s.new", path);
    int file = state_open_file(folder, TABLES_FILE ".new", O_WRONLY | O_EXCL);
    if (file < 0 || close(file) < 0)
        return fail(error, REASON_STATE_UNAVAILABLE, "cannot make %s: %m; %s", draft,
                    state_remedy(errno));
    sqlite3 *database;
    int code = sqlite3_open_v2(draft, &database, SQLITE_OPEN_READWRITE, NULL)
                   ?: sqlite3_exec(database, TABLES, NULL, NULL, NULL);
    sqlite3_close(database);
    if (code != SQLITE_OK)
        return fail(error, REASON_STATE_UNAVAILABLE, "cannot make %s: %s; %s", draft,
                    sqlite3_errstr(code), state_remedy(code == SQLITE_FULL ? ENOSPC : 0));
    return (rename(draft, path) == 0 && fsync(folder) == 0) ||
           fail(error, REASON_STATE_UNAVAILABLE, "cannot make %s: %m; %s", path,
                state_remedy(errno));
}

bool tables_mark(Arena *arena, int folder, const char *path, Error *error)
{
    static const char NOTE[] = "While this file is here, Reach will not replace a lost "
                               "gates/" TABLES_FILE " with an empty one.\n";
    SCOPED_FD int above = openat(folder, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return state_put_file(above, TABLES_MARK, NOTE, sizeof NOTE - 1, true) ||
           fail(error, REASON_STATE_UNAVAILABLE, "cannot make %s/" TABLES_MARK ": %m; %s",
                path_parent(arena, path_parent(arena, path)), state_remedy(errno));
}

static bool is_missing(int folder, const char *name)
{
    return faccessat(folder, name, F_OK, 0) < 0 && errno == ENOENT;
}

static bool make_first(Arena *arena, int folder, const char *path, Error *error)
{
    if (!is_missing(folder, "../" TABLES_MARK) || !is_missing(folder, TABLES_FILE "-wal"))
        return fail(error, REASON_STATE_UNAVAILABLE,
                    "the state database %s is gone, and without it a side effect could run "
                    "twice; " TABLES_REMEDY,
                    path);
    return make_database(arena, folder, path, error) && tables_mark(arena, folder, path, error);
}

bool tables_provide(Arena *arena, int folder, const char *path, Error *error)
{
    if (!is_missing(folder, TABLES_FILE)) {
        if (is_missing(folder, "../" TABLES_MARK)) /* as after a restore of the folder alone */
            tables_mark(arena, folder, path, &(Error){0});
        return true;
    }
    bool is_there = state_lock(folder, path, error) &&
                    (!is_missing(folder, TABLES_FILE) || make_first(arena, folder, path, error));
    flock(folder, LOCK_UN);
    return is_there;
}
