/* Takes a connection through TLS and the login, or passes on its request to cancel a statement. */
#pragma once

#include "guard/postgres/session.h"

/* The codes that stand in a first message where a session's has its version. */
enum {
    CANCEL_REQUEST = 80877102,
    TLS_REQUEST = 80877103,
    GSS_REQUEST = 80877104,
    LONGEST_START = 10000,
};

/* True once the server has taken the login. */
bool log_in(PostgresSession *session);
