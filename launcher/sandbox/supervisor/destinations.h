/* Where a socket of any family may connect or send, and which names a Unix socket may take. The
 * call's own processes may talk to each other through those; any other has to be declared. */
#pragma once

#include "sandbox/supervisor/peers.h"

/* Returns 0 or the answer. It may rewrite a Unix address, to the very socket that was judged. */
int judge_destination(PendingSyscall *pending, const Socket *socket, Destination *destination);
/* Whom a stream would be connected to, with nothing recorded. False where that is not plain. */
bool find_stream_peer(PendingSyscall *pending, const Socket *socket, Destination *destination,
                      Peer *peer);
long bind_local(PendingSyscall *pending, const Socket *socket, Destination *name);
