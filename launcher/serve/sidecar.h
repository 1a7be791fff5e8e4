/* The sidecar: takes orders on a socket, and starts a worker for each. It parses none itself. */
#pragma once

#include "serve/server.h"

typedef struct {
    Visitor peer;        /* all but who it is */
    uint64_t most_calls; /* of one user at once; the rest queue */
} SidecarSettings;

/* Returns once it has drained. */
bool sidecar_run(Server *server, SidecarSettings settings, Error *error);
