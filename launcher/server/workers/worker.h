/* A process that carries out one request, and answers on its connection. It starts before the
 * request comes, so that a call does not wait for that. */
#pragma once

#include "server/workers/dispatch.h"

/* For a moment when the server is idle: starts the next worker, unless there is one. */
void worker_prepare(Server *server);
/* Returns its process ID, or -1. The caller still has to close the link. */
pid_t worker_assign(Server *server, int link, const Buffer *line, WorkerOptions options,
                    Error *error);
