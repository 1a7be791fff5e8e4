/* A process that carries out one order, and answers on its connection. It starts before the order
 * comes, so that a call does not wait for that. */
#pragma once

#include "server/workers/question.h"
#include "server/workers/server.h"

/* What the server says beside the order, and no client can. */
typedef struct {
    Caller caller;       /* without its `via` */
    bool loads_manifest; /* for itself, and again after a wait */
    bool can_elicit;
    UserAnswer verdict; /* of the MCP client's user, on the order's approval */
} Brief;

/* For a moment when the server is idle: starts the next worker, unless there is one. */
void worker_prepare(Server *server);
/* Returns its process ID, or -1. The caller still has to close the link. */
pid_t worker_hire(Server *server, int link, const Buffer *order, Brief brief, Error *error);
