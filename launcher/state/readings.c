#include "state/readings.h"

static const char *const KINDS[] = {
    [READING_SENSITIVE_TOOL] = "sensitive_tool",
    [READING_UNTRUSTED_SOURCE] = "untrusted_source",
};

void reading_note(Store *store, const char *session, ReadingKind kind, const char *name)
{
    SQL(store, "REPLACE INTO readings VALUES (?, ?, ?, ?)", TEXT(session), TEXT(KINDS[kind]),
        TEXT(name), NUMBER(store_now(store)));
}

Strings readings_of(Store *store, const char *session, ReadingKind kind, uint64_t within_ms)
{
    uint64_t now = store_now(store);
    return rows_texts(store,
                      SQL(store,
                          "SELECT name FROM readings WHERE session = ? AND kind = ? AND time > ?",
                          TEXT(session), TEXT(KINDS[kind]),
                          NUMBER(within_ms && within_ms < now ? now - within_ms : 0)),
                      "name");
}

size_t readings_end_session(Store *store, const char *session)
{
    return json_array_size(
        SQL(store, "DELETE FROM readings WHERE session = ? RETURNING name", TEXT(session)));
}
