/* What every tool may use of the server's own. Each list is of names with * for any text. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

typedef enum {
    /* Functions that read no table, file or other session. Where there is a server to ask, each of
     * its own and of an extension's that is immutable counts too. */
    HARMLESS_FUNCTIONS,
    WRITING_FUNCTIONS,   /* they change a sequence, take a lock or tell others */
    EXTENSION_FUNCTIONS, /* of common extensions, and not immutable */
    OTHER_FUNCTIONS,     /* of MySQL and SQLite, for SQL of an unknown dialect */
    JSON_MAKERS,         /* which use a user's cast to json */
    ROW_FUNCTIONS,       /* those of the harmless ones that take a whole row */

    OPEN_CATALOGUES,      /* in pg_catalog; they describe the schema */
    DATA_CATALOGUES,      /* the same, but they show tables' values or others' statements */
    CLOSED_INFORMATION,   /* in information_schema; they hold passwords for other servers */
    PORTABLE_INFORMATION, /* in the same, and as harmless in MySQL */

    OPEN_SETTINGS,
    SHOWN_SETTINGS, /* may only be read */
} NameList;

bool name_is_listed(NameList list, const char *name);
