#include "state/sessions.h"

static const char *const NOTE_NAMES[] = {
    [NOTE_TOOLS] = "tools",
    [NOTE_SOURCES] = "sources",
    [NOTE_SUCCESSES] = "successes",
    [NOTE_GRANTED_TOOLS] = "granted_tools",
    [NOTE_GRANTED_SOURCES] = "granted_sources",
    [NOTE_AGENT_GRANTS] = "agent_grants",
    [NOTE_OWNER] = "owner",
};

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
