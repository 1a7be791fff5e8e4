/* Which processes are the call's own. */
#pragma once

#include "sandbox/supervisor/state.h"

/* Whether it has a PID namespace. */
bool has_own_numbers(const Supervisor *supervisor);
/* Whether `pid`, as the tool numbers it, is one of the call's. */
bool is_own_process(const Supervisor *supervisor, pid_t pid);
/* Whether it names a process that exists, and is none of the call's. */
bool is_outside(const Supervisor *supervisor, pid_t pid);
