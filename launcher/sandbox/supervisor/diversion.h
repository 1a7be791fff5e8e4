/* Leads the tool's connections to guarded endpoints through the guard. */
#pragma once

#include "sandbox/supervisor/handlers.h"

/* False where the connect is to no guarded endpoint, and so is still to be judged. */
bool divert_connect(PendingSyscall *pending, long *answer);
/* Gives the address that the tool has connected to, and not the one that it was led to. */
Handler handle_peer_name;
