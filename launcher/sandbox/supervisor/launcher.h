/* The supervisor's side of its socket to the launcher. */
#pragma once

#include "sandbox/supervisor/state.h"

/* Acts on the next message. */
void launcher_hear(Supervisor *supervisor);
/* Returns the launcher's VERDICT_ bits, and meanwhile acts on whatever else it says. */
unsigned launcher_ask(Supervisor *supervisor, const Message *attempt);
/* Gives the tool its grace, in which it is still served. */
void supervisor_terminate(Supervisor *supervisor);
