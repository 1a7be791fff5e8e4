/* Finds the SQLite databases of a data source, and reads their schemas. It writes and makes no
 * file. */
#pragma once

#include "base/error.h"
#include "policy/plan/databases.h"

/* A row of sqlite_schema. */
typedef struct {
    const char *type;
    const char *name;
    const char *table;
    const char *sql;
    bool is_virtual;
    const char *fault; /* why a replica lacks it; or NULL */
} SchemaEntry;
typedef LIST(SchemaEntry) SchemaEntries;

typedef struct {
    const char *path;     /* resolved */
    LIST(size_t) sources; /* that hold it */
    int file;
    int side_files[COUNT(SIDE_FILES)];
} Database;
typedef LIST(Database) Databases;

typedef struct {
    Arena *arena;
    bool skips_closed; /* a file in a folder that this user cannot read, as the tool cannot */
    Databases found;
    size_t files_seen;
} DatabaseSearch;

/* Opens the database at `path`, or each one beneath it, and so comes before confinement. */
bool databases_open(DatabaseSearch *search, const char *path, size_t source, Error *error);
/* Uses only the open files, and closes them. */
bool database_read_schema(Arena *arena, Database *database, SchemaEntries *schema, Error *error);
