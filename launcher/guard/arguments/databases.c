#include "guard/arguments/databases.h"

#include <fcntl.h>
#include <fts.h>
#include <sqlite3.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/strings.h"

enum {
    MOST_FILES = 20000,
    MOST_DATABASES = 64,
    PATIENCE_US = 5000000,
    PAUSE_US = 2000,
    /* The bytes of a database on which each reader holds a lock. */
    READERS_START = 0x40000002,
    READERS_BYTES = 510,
};

static bool cannot_read(const char *path, const char *cause, const char *remedy, Error *error)
{
    return fail(error, REASON_PROTECTION_UNAVAILABLE,
                "requests: cannot read the schema in %s, to check the call against it: %s; %s",
                path, cause, remedy);
}

static bool cannot_open(const char *path, int cause, Error *error)
{
    char remedy[64];
    snprintf(remedy, sizeof remedy, "let the user with the ID %u read it", getuid());
    return cannot_read(path, strerror(cause), cause == EACCES ? remedy : "try again", error);
}

static bool may_try_again(uint64_t began_us)
{
    return monotonic_us() - began_us < PATIENCE_US && usleep(PAUSE_US) == 0;
}

/* While a reader's lock is held, no writer replaces the log. */
static bool keep_log(int file)
{
    struct flock lock = {F_RDLCK, SEEK_SET, READERS_START, READERS_BYTES};
    for (uint64_t began_us = monotonic_us(); fcntl(file, F_OFD_SETLK, &lock) < 0;)
        if (!may_try_again(began_us))
            return false;
    return true;
}

/* An empty file in memory stands for one that is missing, and for the index of a missing log. */
static bool open_side_files(Arena *arena, Database *database, Error *error)
{
    bool has_log = false;
    for (size_t i = 0; i < COUNT(SIDE_FILES); i++) {
        const char *path = arena_format(arena, "%s%s", database->path, SIDE_FILES[i]);
        errno = ENOENT;
        int file = has_log || !equal(SIDE_FILES[i], "-shm")
                       ? open_without_links(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY)
                       : -1;
        has_log |= file >= 0;
        if (file < 0 && (errno != ENOENT || (file = sealed_file("", 0)) < 0))
            return cannot_open(path, errno, error);
        database->side_files[i] = file;
    }
    return true;
}

static bool take_file(DatabaseSearch *search, const FTSENT *entry, size_t source, Error *error)
{
    const char *path = entry->fts_path;
    bool is_named = entry->fts_level == FTS_ROOTLEVEL;
    for_each(known, search->found)
        if (equal(known->path, path)) {
            list_add(search->arena, &known->sources, source);
            return true;
        }
    SCOPED_FD int file = open_without_links(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        return errno == ENOENT || (errno == EACCES && !is_named && search->skips_closed) ||
               cannot_open(path, errno, error);
    DatabaseKind kind = database_kind(file);
    if (!kind && !(is_named && !entry->fts_statp->st_size))
        return true;
    if (kind == DATABASE_WAL && !keep_log(file))
        return cannot_read(path, "it has been locked for 5 s", "try again", error);
    Database database = {arena_copy(search->arena, path), .file = take_fd(&file)};
    list_add(search->arena, &database.sources, source);
    if (!open_side_files(search->arena, &database, error))
        return false;
    list_add(search->arena, &search->found, database);
    return true;
}

static bool take_entry(DatabaseSearch *search, const FTSENT *entry, size_t source, Error *error)
{
    if (entry->fts_info == FTS_F)
        return take_file(search, entry, source, error);
    bool has_failed =
        entry->fts_info == FTS_DNR || entry->fts_info == FTS_NS || entry->fts_info == FTS_ERR;
    return !has_failed || entry->fts_errno == ENOENT ||
           (entry->fts_errno == EACCES && entry->fts_level && search->skips_closed) ||
           cannot_open(entry->fts_path, entry->fts_errno, error);
}

bool databases_open(DatabaseSearch *search, const char *path, size_t source, Error *error)
{
    char *roots[] = {(char *)path_real(search->arena, path), NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return cannot_open(path, errno, error);
    bool goes_on = true;
    for (const FTSENT *entry; goes_on && (entry = fts_read(walk));)
        goes_on = take_entry(search, entry, source, error) &&
                  ((++search->files_seen <= MOST_FILES && search->found.count <= MOST_DATABASES) ||
                   cannot_read(path, "it holds over 20,000 files, or over 64 databases",
                               "name the databases themselves in the source's `paths`", error));
    fts_close(walk);
    return goes_on;
}

/* SQLite gives its system calls no context. */
static const Database *served;

static int serve_file(const char *path, int flags, int mode)
{
    (void)mode;
    errno = EROFS; /* so that SQLite tries again, to read only */
    if ((flags & O_ACCMODE) != O_RDONLY || !starts_with(path, served->path))
        return -1;
    const char *ending = path + strlen(served->path);
    for (size_t i = 0; i < COUNT(SIDE_FILES); i++)
        if (equal(ending, SIDE_FILES[i]))
            return served->side_files[i];
    return *ending ? -1 : served->file;
}

static int keep_file(int file)
{
    (void)file;
    return 0;
}

static const char *text_of(Arena *arena, sqlite3_stmt *row, int column)
{
    return arena_copy(arena, (const char *)sqlite3_column_text(row, column) ?: "");
}

static int read_entries(Arena *arena, sqlite3 *connection, SchemaEntries *schema)
{
    sqlite3_stmt *row;
    *schema = (SchemaEntries){0};
    int status = sqlite3_prepare_v2(connection,
                                    "SELECT type, name, tbl_name, sql, type = 'table' AND NOT "
                                    "rootpage FROM sqlite_schema WHERE sql NOT NULL",
                                    -1, &row, NULL);
    while (row && sqlite3_step(row) == SQLITE_ROW)
        list_add(arena, schema,
                 (SchemaEntry){text_of(arena, row, 0), text_of(arena, row, 1),
                               text_of(arena, row, 2), text_of(arena, row, 3),
                               sqlite3_column_int(row, 4)});
    return status ?: sqlite3_finalize(row);
}

/* A reader that may not write also has to wait while a writer sets up the log's index. */
static bool may_pass(int status)
{
    return status == SQLITE_BUSY || status == SQLITE_READONLY || status == SQLITE_PROTOCOL;
}

bool database_read_schema(Arena *arena, Database *database, SchemaEntries *schema, Error *error)
{
    sqlite3_vfs *files = sqlite3_vfs_find(NULL);
    sqlite3 *connection;
    served = database;
    files->xSetSystemCall(files, "open", (sqlite3_syscall_ptr)serve_file);
    files->xSetSystemCall(files, "close", (sqlite3_syscall_ptr)keep_file);
    int status = sqlite3_open_v2(database->path, &connection, SQLITE_OPEN_READONLY, NULL);
    uint64_t began_us = monotonic_us();
    if (status == SQLITE_OK)
        while (may_pass(status = read_entries(arena, connection, schema)) &&
               may_try_again(began_us))
            continue;
    if (status != SQLITE_OK)
        cannot_read(database->path, sqlite3_errmsg(connection),
                    status == SQLITE_BUSY ? "try again"
                                          : "open it with sqlite3, to recover or check it",
                    error);
    sqlite3_close(connection);
    close_fd(&database->file);
    for (size_t i = 0; i < COUNT(SIDE_FILES); i++)
        close_fd(&database->side_files[i]);
    return status == SQLITE_OK;
}
