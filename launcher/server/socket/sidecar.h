/* The sidecar: takes requests on a socket, and hands each to a worker. It parses none itself. */
#pragma once

#include "server/workers/server.h"

/* Returns once it has drained. Of one user's calls, those beyond `most_calls` queue. */
bool sidecar_run(Server *server, uint64_t most_calls, Error *error);
