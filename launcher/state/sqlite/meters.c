/* Each use keeps its meter's running total, so a check is two look-ups however many uses the window
 * holds. */
#include "state/meters.h"

#include "state/sqlite/database.h"

#define OWN "meter = ?1 AND project = ?2"
#define COUNTED "meter = ?1 AND project IN (?2, 0)"
#define METER NUMBER(use->meter), NUMBER(store->project)

uint64_t meter_wait_ms(Store *store, Use *use, uint64_t limit)
{
    const json_t *newest = SQL_ROW(
        store, "SELECT total FROM uses WHERE " COUNTED " ORDER BY total DESC LIMIT 1", METER);
    use->total = json_count_at(newest, "total") + use->amount;
    if (use->total <= limit)
        return 0;
    /* The use that holds this unit has to have left the window. One that is gone has. */
    uint64_t unit = use->total - limit;
    const json_t *holder = SQL_ROW(
        store, "SELECT * FROM uses WHERE " COUNTED " AND total >= ?3 ORDER BY total LIMIT 1", METER,
        NUMBER(unit));
    uint64_t expires = json_count_at(holder, "expires");
    bool holds_it = json_count_at(holder, "total") - json_count_at(holder, "amount") < unit;
    return holds_it && expires > store_now(store) ? expires - store_now(store) : 0;
}

void meter_add(Store *store, const Use *use)
{
    SQL(store, "INSERT INTO uses VALUES (?, ?, ?, ?, ?, ?)", METER, NUMBER(use->total),
        NUMBER(use->amount), NUMBER(store_now(store) + use->window_ms), NUMBER(use->caller));
}

/* Later uses close the gap, oldest first so that no two share a total on the way. */
void meter_take_back(Store *store, const Use *use)
{
    const json_t *own =
        SQL_ROW(store,
                "SELECT total FROM uses WHERE " OWN " AND total <= ?3 AND caller = ?4 "
                "ORDER BY total DESC LIMIT 1",
                METER, NUMBER(use->total), NUMBER(use->caller));
    if (!own)
        return;
    const json_t *rows =
        SQL(store, "SELECT total FROM uses WHERE " OWN " AND total > ?3 ORDER BY total", METER,
            NUMBER(json_count_at(own, "total")));
    SQL(store, "DELETE FROM uses WHERE " OWN " AND total = ?3", METER,
        NUMBER(json_count_at(own, "total")));
    for (size_t i = 0; i < json_array_size(rows); i++)
        SQL(store, "UPDATE uses SET total = total - ?3 WHERE " OWN " AND total = ?4", METER,
            NUMBER(use->amount), NUMBER(json_count_at(json_array_get(rows, i), "total")));
}
