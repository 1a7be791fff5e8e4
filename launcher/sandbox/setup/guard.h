/* Starts and ends the guard. It is a program of its own, so that no other process maps a parser of
 * SQL or TLS. It runs as the tool's user, and confines itself before it reads anything hostile. */
#pragma once

#include "sandbox/setup/sandbox.h"

enum {
    GUARD_LAUNCHER_FD = 3,
    GUARD_SUPERVISOR_FD = 4,
    GUARD_GRACE_MS = 500, /* in which it passes on what the tool sent last */
};

/* Becomes the guard, or tells `launcher` why not. Without a supervisor, which is then -1, it checks
 * the SQL in a call's arguments. */
void guard_exec(const Account *account, int launcher, int supervisor) __attribute__((noreturn));

/* Does nothing for a plan that needs none. Takes `launcher`. The guard's certificate goes into the
 * plan's files that wait for it. */
bool guard_start(Sandbox *sandbox, Plan *plan, int *launcher, Error *error);
/* Once the tool has gone: waits until the guard has told the launcher all. What a tool that has
 * exited by itself has sent may take as long again as its timeout, or until a signal comes. */
void guard_await_end(const Sandbox *sandbox, bool has_exited);
void guard_stop(Sandbox *sandbox);
