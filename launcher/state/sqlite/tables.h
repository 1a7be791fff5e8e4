/* The layout of the gates' database, its migrations, and the making of an empty one.  */
#pragma once

#include <sqlite3.h>

#include "base/error.h"

#define TABLES_FILE "state.db"
#define TABLES_MARK "gates.made" /* beside the folder, which it outlasts */
#define TABLES_REMEDY                                                                              \
    "restore the folder `gates` from a backup. Or, to start with no sessions, counts, approvals, " \
    "tokens or idempotency keys, move that folder and the file `" TABLES_MARK "` beside it away"

enum {
    TABLES_VERSION = 2
};

extern const char TABLES[];
/* Each takes the format of its index to the next. */
extern const char *const MIGRATIONS[TABLES_VERSION];

/* Makes the database at `path`, in `folder`, unless it is there. Fails where it has been lost. */
bool tables_provide(Arena *arena, int folder, const char *path, Error *error);
/* Leaves the file by which a lost database is told from one that was never made. */
bool tables_mark(Arena *arena, int folder, const char *path, Error *error);
/* Removes some of the rows that no longer count. What it misses waits for the next time. */
void tables_sweep(sqlite3 *database, uint64_t now_ms);
