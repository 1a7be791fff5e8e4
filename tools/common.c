#include "common.h"

#include <err.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUSY_PATIENCE_MS = 5000
};

const char *option(char **argv, const char *name)
{
    size_t length = strlen(name);
    for (argv++; *argv; argv++)
        if (strncmp(*argv, name, length) == 0 && ((*argv)[length] == '=' || !(*argv)[length]))
            return (*argv)[length] ? *argv + length + 1 : argv[1];
    return NULL;
}

char *data_file(const char *name)
{
    char program[PATH_MAX];
    char *path;
    const char *folder = getenv("ORDERS_DATA");
    if (!folder && !realpath("/proc/self/exe", program))
        err(1, "cannot find the data; set $ORDERS_DATA");
    if ((folder ? asprintf(&path, "%s/%s", folder, name)
                : asprintf(&path, "%s/data/%s", dirname(dirname(program)), name)) < 0)
        err(1, "cannot name %s", name);
    return path;
}

sqlite3 *open_database(const char *name, int flags)
{
    sqlite3 *database;
    char *path = data_file(name);
    if (sqlite3_open_v2(path, &database, flags, NULL) != SQLITE_OK)
        errx(1, "%s: %s; `make` builds it", path, sqlite3_errmsg(database));
    free(path);
    sqlite3_busy_timeout(database, BUSY_PATIENCE_MS);
    return database;
}

sqlite3_stmt *prepare(sqlite3 *database, const char *sql)
{
    sqlite3_stmt *statement;
    if (sqlite3_prepare_v2(database, sql, -1, &statement, NULL) != SQLITE_OK)
        errx(1, "cannot read the database: %s", sqlite3_errmsg(database));
    return statement;
}

/* Nothing is printed until the statement has ended, and so has been committed. */
int print_rows(sqlite3_stmt *statement)
{
    sqlite3 *database = sqlite3_db_handle(statement);
    sqlite3_str *text = sqlite3_str_new(database);
    int rows = 0;
    for (; sqlite3_step(statement) == SQLITE_ROW; rows++)
        sqlite3_str_appendf(text, "%s\n", sqlite3_column_text(statement, 0));
    if (sqlite3_finalize(statement) != SQLITE_OK)
        errx(1, "the database refused: %s", sqlite3_errmsg(database));
    char *output = sqlite3_str_finish(text);
    fputs(output ? output : "", stdout);
    sqlite3_free(output);
    return rows;
}

int print_by_id(const char *name, const char *sql, const char *id)
{
    sqlite3 *database = open_database(name, SQLITE_OPEN_READONLY);
    sqlite3_stmt *query = prepare(database, sql);
    sqlite3_bind_text(query, 1, id, -1, NULL);
    print_rows(query);
    return sqlite3_close(database);
}
