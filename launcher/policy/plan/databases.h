/* SQLite databases. Their side files hold rows too, so a rule on a database covers those. */
#pragma once

#include "base/memory.h"

typedef enum {
    DATABASE_NONE,
    DATABASE_ROLLBACK,
    DATABASE_WAL,
} DatabaseKind;

extern const char *const SIDE_FILES[3]; /* the endings of their names */

/* By the file's header. `file` may be an O_PATH descriptor, or -1. */
DatabaseKind database_kind(int file);
/* The same for a resolved path. */
DatabaseKind database_kind_at(const char *path);
/* The database that a file of this name would be a side file of, or NULL. */
const char *database_beside(Arena *arena, const char *path);
