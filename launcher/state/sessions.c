#include "state/sessions.h"

#include <sys/param.h>

#include "state/approvals.h"
#include "state/readings.h"
#include "state/repeats.h"
#include "state/tokens.h"

static const char *const NOTE_NAMES[] = {
    [NOTE_TOOLS] = "tools",
    [NOTE_SOURCES] = "sources",
    [NOTE_SUCCESSES] = "successes",
    [NOTE_GRANTED_TOOLS] = "granted_tools",
    [NOTE_GRANTED_SOURCES] = "granted_sources",
    [NOTE_OWNER] = "owner",
};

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
        .stage = row_text(row, "stage"),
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
    size_t count =
        tokens_end_session(store, id) + approvals_end_session(store, id) + readings_end(store, id);
    repeats_end_session(store, id);
    return SQL_ROW(store, "DELETE FROM sessions WHERE id = ? RETURNING id", TEXT(id)) || count;
}

json_t *session_notes(const Session *session, NoteKind kind)
{
    return json_object_get(session->notes, NOTE_NAMES[kind]);
}

bool session_has(const Session *session, NoteKind kind, const char *name)
{
    return json_object_get(session_notes(session, kind), name);
}

void session_note(Session *session, NoteKind kind, const char *name, int change)
{
    if (!session_notes(session, kind))
        json_object_set_new(session->notes, NOTE_NAMES[kind], json_object());
    json_t *notes = session_notes(session, kind);
    json_int_t count = json_integer_value(json_object_get(notes, name)) + change;
    if (count > 0)
        json_object_set_new(notes, name, json_integer(count));
    else
        json_object_del(notes, name);
}
