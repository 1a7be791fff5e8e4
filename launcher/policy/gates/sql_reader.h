/* How the gates have SQL read. They parse none themselves, and can start no process. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "policy/manifest/model.h"

enum {
    SQL_PATIENCE_S = 10
};

/* What may run a tool's SQL, besides the SQLite databases in its sources' paths. */
typedef enum {
    SERVERS_NONE,
    SERVERS_POSTGRES,
    SERVERS_UNKNOWN,
} SqlServers;

/* A question and its answer are JSON objects. Names and paths are as json_name() has them.
 *
 * question  texts: [{text, is_name}]     each is SQL, or else the name of a table
 *           paths: [{path, source}]      a source is its place among the tool's
 *           level, servers, lists_line, skips_closed
 *           deny_columns, allow_functions, allow_settings: [{text, line}]
 * answer    databases: [source]          those in which it has found one
 *           tables: [{text, schema, name, is_named, sources}]
 *                                        `text` is a place among the question's. `sources` hold the
 *                                        SQLite database, and are left out for a server's table
 *           refusal: {text, why, is_about_table, line}     or left out */
typedef struct {
    /* Returns the answer, which the caller frees; or NULL. */
    json_t *(*ask)(void *context, const Tool *tool, const json_t *question, Error *error);
    void *context;
} SqlReader;
