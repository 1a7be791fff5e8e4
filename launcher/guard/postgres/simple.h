/* The simple protocol: one Query message, with any number of statements. */
#pragma once

#include "guard/postgres/session.h"

/* Returns once all of it is answered, but for ReadyForQuery. */
void run_query(PostgresSession *session, const char *text);
