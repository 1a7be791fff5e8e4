/* The tool's process, from its birth to its execve. */
#pragma once

#include "sandbox/setup/sandbox.h"

/* It shares its descriptors with the keeper until it has written the listener's number to
 * `handover`: under the filter it could not send the listener itself. */
void confine_and_run(const Sandbox *sandbox, int handover, bool is_in_cgroup)
    __attribute__((noreturn));
