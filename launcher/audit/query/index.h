/* A SQLite database that says where in the journal each call is. It is derived, and can go at any
 * time. After a failure every statement does nothing. */
#pragma once

#include "audit/journal/reader.h"
#include "audit/query/filter.h"
#include "base/error.h"

enum {
    INDEX_STATEMENTS = 4
};

typedef struct {
    struct sqlite3 *database;
    struct sqlite3_stmt *statements[INDEX_STATEMENTS];
    char failure[256]; /* the first */
} Index;

/* `path` is "" for one that ends with the process. */
void index_open(Index *index, const char *path);
void index_close(Index *index);
void index_remove(const char *path);

/* What the last commit noted, or NULL. The caller frees it. It begins a transaction, so all that is
 * read until the next commit is as of now. */
json_t *index_mark(Index *index);
void index_commit(Index *index, const json_t *mark);

/* `positions` is a list of those of its records. */
void index_put_call(Index *index, const json_t *call, const json_t *positions);
void index_put_decision(Index *index, const char *subject, Position position);

/* Both return a list of positions, which the caller frees. */
json_t *index_call(Index *index, const char *id);
json_t *index_decisions(Index *index, const json_t *subjects);

/* Returns whether to go on. */
typedef bool PositionsVisitor(void *context, json_t *positions);
/* Visits at least each call that passes: oldest first, or under `newest` the other way. */
void index_search(Index *index, const Filter *filter, PositionsVisitor *visit, void *context);
