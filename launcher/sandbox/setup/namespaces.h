/* PID, mount, IPC and UTS namespaces, all or none. There is no network namespace: a declared
 * endpoint has to work, and an undeclared one has to be seen. */
#pragma once

#include "sandbox/setup/sandbox.h"

/* Whether this process lacks the privilege to make them outside a user namespace. */
bool namespaces_need_user(void);

/* Run by the keeper, in its PID namespace: makes the others, and mounts /proc and the private
 * folders. */
bool namespaces_set_up(const Sandbox *sandbox, PidRange pid_range, Error *error);
