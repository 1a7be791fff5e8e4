/* What each session has used, reached and been granted. */
#pragma once

#include "state/store.h"

typedef enum {
    NOTE_TOOLS,   /* called */
    NOTE_SOURCES, /* that a call could reach */
    NOTE_SUCCESSES,
    NOTE_GRANTED_TOOLS,
    NOTE_GRANTED_SOURCES,
    NOTE_AGENT_GRANTS, /* beyond an agent's own rules */
    NOTE_OWNER,        /* the first user to name it through the sidecar */
} NoteKind;

/* Zero is that of a call without a session. */
typedef struct {
    const char *id;
    bool is_stored;
    uint64_t began_ms; /* tells it from an earlier one of the same ID */
    uint64_t expires_ms;
    uint64_t idle_ms;
    uint64_t resets;
    const char *stage; /* NULL: the first */
    uint64_t calls;
    uint64_t cost;
    uint64_t denials; /* in a row */
    uint64_t rows;    /* that have gone back */
    uint64_t bytes;
    uint64_t effects; /* changes whenever a side effect starts or ends */
    json_t *notes;
} Session;

/* A fresh one, where it is unknown or has been idle too long. `idle_ms` may be 0 to leave that. */
Session session_load(Store *store, const char *id, uint64_t idle_ms);
/* Reads it again, however long it has been idle. False where it has ended since. */
bool session_reload(Store *store, Session *session);
/* Counts as activity. */
void session_save(Store *store, const Session *session);
/* Its tokens, open approvals, readings and cache end with it. The ID may be a reader's, for all
 * its readings. Returns whether there was anything to end. */
bool session_end(Store *store, const char *id);

/* An object from names to counts; NULL for none. */
json_t *session_notes(const Session *session, NoteKind kind);
bool session_has(const Session *session, NoteKind kind, const char *name);
void session_note(Session *session, NoteKind kind, const char *name, int change);
