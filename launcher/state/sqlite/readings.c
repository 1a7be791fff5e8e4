#include "state/readings.h"

#include "state/sqlite/database.h"

static const char *const KINDS[] = {
    [READING_SENSITIVE_TOOL] = "sensitive_tool",
    [READING_UNTRUSTED_SOURCE] = "untrusted_source",
};

void reading_note(Store *store, ReadingScope reader, ReadingKind kind, const char *name)
{
    SQL(store,
        "INSERT INTO readings VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET time = "
        "excluded.time, is_assigned = is_assigned AND excluded.is_assigned",
        TEXT(reader.session ?: reader.id), TEXT(reader.id), TEXT(KINDS[kind]), TEXT(name),
        NUMBER(store_now(store)), NUMBER(reader.is_assigned));
}

Strings readings_of(Store *store, ReadingScope reader, ReadingKind kind, uint64_t within_ms)
{
    uint64_t now = store_now(store);
    return rows_texts(store,
                      SQL(store,
                          "SELECT DISTINCT name FROM readings WHERE (session = ? OR reader = ? AND "
                          "NOT (is_assigned AND ?)) AND kind = ? AND time > ? ORDER BY name",
                          TEXT(reader.session), TEXT(reader.id), NUMBER(reader.is_assigned),
                          TEXT(KINDS[kind]),
                          NUMBER(within_ms && within_ms < now ? now - within_ms : 0)),
                      "name");
}
