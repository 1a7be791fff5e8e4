/* What the tool's process does for the LSM programs before it starts; see bpf/start.h. */
#pragma once

#include "policy/plan/plan.h"

/* Shows them the mounts that hold the declared Unix sockets. */
bool handshake_show_sockets(const Plan *plan, Error *error);
/* Shows them its root and streams, which proves that they judge this process. Then waits until the
 * supervisor has let the tool start. */
bool handshake_prove_and_wait(Error *error);
