/* A connection's first message: whom the tool logs in as, where, and with which settings. */
#pragma once

#include "guard/postgres/session.h"

typedef struct {
    const char *user;
    const char *password; /* the source's; or NULL */
} Login;

/* Sets the session's terms and sends the server a start of the guard's own. False where the tool
 * has been refused. */
bool start_session(PostgresSession *session, Packet parameters, Login *login);
/* The tool's name for itself with the Reach ID, in characters that need no escape. */
const char *application_name(PostgresSession *session, const char *own);
