/* Stands in for the name server in the tool's /etc/resolv.conf. Each of the tool's sockets that
 * connects there is led to one of the supervisor's, which takes datagrams from no other. */
#pragma once

#include <poll.h>

#include "sandbox/supervisor/handlers.h"

/* False where the connect goes elsewhere, and so is still to be judged. */
bool name_server_connect(PendingSyscall *pending, long *answer);

/* Fills in one for each of its sockets, and returns how many. */
size_t name_server_wishes(const Supervisor *supervisor, struct pollfd *events);
/* Answers what has come on those. */
void name_server_serve(Supervisor *supervisor, const struct pollfd *events, size_t count);
/* Once the tool has gone. */
void name_server_end(Supervisor *supervisor);
