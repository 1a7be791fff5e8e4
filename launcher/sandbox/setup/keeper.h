/* The keeper: parent of the tool, and init or subreaper of all that the tool starts. It holds the
 * timeout and the sampled limits, and ends the tree when the tool, the supervisor or the launcher
 * ends. It never waits on anything that the tool controls. */
#pragma once

#include "sandbox/setup/sandbox.h"

void keeper_main(const Sandbox *sandbox) __attribute__((noreturn));
