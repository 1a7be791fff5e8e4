/* The server's side of a session: which messages it has yet to answer, and what becomes of its
 * answers. A function that returns false has ended the session. */
#pragma once

#include "guard/postgres/session.h"

/* Notes a message that has just been put, and returns its place until the next. */
Pending *expect(PostgresSession *session, char type);
/* Gives a statement's or a portal's name another meaning, unless that message fails. Takes `value`,
 * which may be NULL. */
void rename_unless_failed(Pending *pending, json_t *names, const char *name, json_t *value);
size_t pending_count(const PostgresSession *session);

/* Returns once all is answered, or the server waits for a COPY's rows. */
bool await_replies(PostgresSession *session);
/* Sends a Sync, and awaits its answer. */
void synchronize(PostgresSession *session);
/* Passes on what the server says meanwhile. During a COPY it may return a packet of type 0, once
 * the server has stopped that. */
bool await_tool(PostgresSession *session, Packet *packet);

/* Gives the tool the server's error, less what it must not see. */
void pass_error(PostgresSession *session, Packet error);
/* Tells the tool why, and returns false. */
bool end_session(PostgresSession *session, const char *sqlstate, const char *message);
void replies_free(PostgresSession *session);
