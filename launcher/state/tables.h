/* The layout of the gates' database, and the making of an empty one. For store.c alone. */
#pragma once

#include <sqlite3.h>

#include "base/error.h"

#define TABLES_FILE "state.db"

enum {
    TABLES_VERSION = 1
};

extern const char TABLES[];

/* Makes the database at `path`, in `folder`, unless it is there. */
bool tables_provide(Arena *arena, int folder, const char *path, Error *error);
/* Removes some of the rows that no longer count. What it misses waits for the next time. */
void tables_sweep(sqlite3 *database, uint64_t now_ms);
