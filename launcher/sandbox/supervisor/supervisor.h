/* The supervisor: answers the tool's notified syscalls and passes signals on, until the keeper
 * reports that the tree has ended. It has the tool's user and no more privilege than the tool. */
#pragma once

#include "sandbox/setup/sandbox.h"

/* Takes a sandbox that has been started, and tells the launcher how it goes. */
void supervise(Sandbox *sandbox);
