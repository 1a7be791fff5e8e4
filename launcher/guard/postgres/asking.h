/* The guard's own statements. They run in the tool's session, and so under its search path and in
 * its transaction, but the tool sees nothing of them.
 *
 * Each is false where the tool's message cannot go on: the session is over, or `has_failed` is set
 * and the tool has its error. */
#pragma once

#include "guard/postgres/session.h"

/* For a statement that gives no rows. */
bool ask_to_run(PostgresSession *session, const char *statement);
/* Brings the search path and the settings up to date, and gets what the catalogue lacks. What was
 * known under another path is forgotten. */
bool ask_catalogue(PostgresSession *session, bool *has_path_changed);
/* How many rows the session has changed; the difference of two in one transaction is exact. */
bool ask_changes(PostgresSession *session, uint64_t *rows, bool *is_counted);
/* Has the server read the question, and finds the suspect that it would call; else NULL. */
bool ask_about_suspects(PostgresSession *session, const Judgement *judgement, Bytes types,
                        const Suspect **called);

/* Fails the tool's message as the server would, transaction and all, and records a violation. */
void refuse_message(PostgresSession *session, const Objection *objection);
