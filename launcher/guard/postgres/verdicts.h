/* Judges a session's statements, and asks its server what that takes. */
#pragma once

#include "guard/postgres/forms.h"
#include "guard/postgres/session.h"

/* Returns the form of one that may run, or of a text with several. That lasts until the next call,
 * and while the scratch arena does. Else it is NULL: the session is over, or has failed the
 * message.
 */
Form *admit_statement(PostgresSession *session, FormKey key);
/* Whether the session's encodings are such that a text's bytes are what the server gets. */
bool find_lexing(PostgresSession *session, Lexing *lexing);
void verdicts_forget(PostgresSession *session);
