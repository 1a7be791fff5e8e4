#include "state/breakers.h"

#include "state/sqlite/database.h"

Breaker breaker_load(Store *store, const char *tool)
{
    const json_t *row = SQL_ROW(
        store, "SELECT * FROM breakers WHERE tool = ? AND project IN (?, 0) ORDER BY project DESC",
        TEXT(tool), NUMBER(store->project));
    return (Breaker){json_count_at(row, "failures"), json_count_at(row, "opened")};
}

void breaker_save(Store *store, const char *tool, Breaker breaker)
{
    SQL(store, "REPLACE INTO breakers VALUES (?, ?, ?, ?)", TEXT(tool), NUMBER(store->project),
        NUMBER(breaker.failures), NUMBER(breaker.opened_ms));
}
