/* Gives the rows that a transaction takes back to the call's `max_rows_changed`. */
#pragma once

#include "guard/postgres/session.h"

/* The server has completed that message with this tag. */
void follow_transaction(PostgresSession *session, const Pending *done, const char *tag);
/* The transaction has ended. */
void release_rows(PostgresSession *session, bool are_undone);
