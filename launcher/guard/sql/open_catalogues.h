/* The catalogues that every tool may read, whatever its lists. */
#pragma once

#include "base/strings.h"
#include "guard/sql/harmless.h"

static inline bool catalogue_is_open(const char *schema, const char *table)
{
    return equal(schema, "information_schema")
               ? !name_is_listed(CLOSED_INFORMATION, table)
               : equal(schema, "pg_catalog") && name_is_listed(OPEN_CATALOGUES, table);
}
