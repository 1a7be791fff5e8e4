#include "state/sessions.h"

#include <sys/param.h>

#include "state/sqlite/database.h"

static Session read_session(Store *store, const char *id)
{
    const json_t *row = SQL_ROW(store, "SELECT * FROM sessions WHERE id = ?", TEXT(id));
    return (Session){
        .id = id,
        .is_stored = row,
        .began_ms = json_count_at(row, "began"),
        .expires_ms = json_count_at(row, "expires"),
        .idle_ms = json_count_at(row, "idle"),
        .resets = json_count_at(row, "resets"),
        .stage = json_string_at(row, "stage"),
        .calls = json_count_at(row, "calls"),
        .cost = json_count_at(row, "cost"),
        .denials = json_count_at(row, "denials"),
        .rows = json_count_at(row, "rows"),
        .bytes = json_count_at(row, "bytes"),
        .effects = json_count_at(row, "effects"),
        .notes = json_object_get(row, "notes"),
    };
}

Session session_load(Store *store, const char *id, uint64_t idle_ms)
{
    Session session = read_session(store, id);
    if (!session.is_stored || session.expires_ms <= store_now(store))
        session = (Session){id, false, store_now(store), .notes = store_keep(store, json_object())};
    session.idle_ms = idle_ms ?: session.idle_ms;
    return session;
}

bool session_reload(Store *store, Session *session)
{
    Session stored = read_session(store, session->id);
    if (!stored.is_stored || stored.began_ms != session->began_ms)
        return false;
    *session = stored;
    return true;
}

void session_save(Store *store, const Session *session)
{
    uint64_t expires = MAX(session->expires_ms, store_now(store) + session->idle_ms);
    SQL(store, "REPLACE INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        TEXT(session->id), NUMBER(session->began_ms), NUMBER(expires), NUMBER(session->idle_ms),
        NUMBER(session->resets), TEXT(session->stage), NUMBER(session->calls),
        NUMBER(session->cost), NUMBER(session->denials), NUMBER(session->rows),
        NUMBER(session->bytes), NUMBER(session->effects), JSON(session->notes));
}

bool session_end(Store *store, const char *id)
{
    static const char *const ENDINGS[] = {
        "UPDATE tokens SET revoked = 'ended with its session' "
        "WHERE session = ?1 AND expires > ?2 AND revoked IS NULL RETURNING id",
        "UPDATE approvals SET expires = ?2 WHERE session = ?1 AND expires > ?2 AND state = "
        "'denied'",
        "UPDATE approvals SET state = 'cancelled' "
        "WHERE session = ?1 AND expires > ?2 AND state IN ('pending', 'approved') RETURNING id",
        "DELETE FROM readings WHERE session = ?1 OR reader = ?1 RETURNING name",
        "DELETE FROM repeats WHERE session = ?1",
        "DELETE FROM sessions WHERE id = ?1 RETURNING id",
    };
    size_t ended = 0;
    for (size_t i = 0; i < COUNT(ENDINGS); i++)
        ended += json_array_size(SQL(store, ENDINGS[i], TEXT(id), NUMBER(store_now(store))));
    return ended;
}
