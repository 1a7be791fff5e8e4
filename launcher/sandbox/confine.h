/* The tool's process, from its birth to its execve. */
#pragma once

#include "sandbox/cue.h"
#include "sandbox/sandbox.h"

/* What the tool is started with, secrets included. */
Cue confine_cue(const Sandbox *sandbox);

/* It shares its descriptors with the keeper until it has written the listener's number to
 * `handover`: under the filter it could not send the listener itself. */
void confine_and_run(const Sandbox *sandbox, int handover, bool is_in_cgroup)
    __attribute__((noreturn));
