/* Carries out a plan, up to where the tool's process is being confined. This is the last that the
 * sandbox's first process does with privilege. */
#pragma once

#include "sandbox/setup/sandbox.h"

/* Returns MESSAGE_STARTED, or else what the launcher is to be told with the error. `plan` is
 * the sandbox's own, and it takes `guards_link`, the guard's end of a socket to the launcher. */
MessageKind sandbox_start(Sandbox *sandbox, Plan *plan, int *guards_link, Error *error);
/* Takes the tool's IDs for good, and loads the supervisor's own filter. */
bool sandbox_give_up_privilege(Sandbox *sandbox, Error *error);
/* Returns when the tool's process is confined. Its execve then waits for the supervisor's answer.
 */
bool sandbox_await(Sandbox *sandbox, Error *error);

/* For when the keeper has reported the end: lets it leave its namespaces beside other work. */
void sandbox_let_go(Sandbox *sandbox);
/* Ends whatever still runs, and returns when it has gone. */
void sandbox_stop(Sandbox *sandbox);
