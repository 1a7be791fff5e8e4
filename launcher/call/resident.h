/* A resident: the process that keeps one MCP server running, and lends it to one call at a time.
 *
 * A call sends a TURN [its Reach ID, traceparent, the tool's name there]. The resident answers
 * FAILED, or STARTED {facts in JSON} [what the server has printed of a line] <LentFd>. The call
 * gives it back with a DONE [the same], number: whether the list of tools has changed; or with
 * ENDED and the summary. A KILL in place of a TURN makes it end. */
#pragma once

#include "call/context.h"

typedef enum {
    LENT_INPUT,
    LENT_OUTPUT,
    LENT_ERRORS,
    LENT_SANDBOX,
    LENT_GUARD, /* where there is one */
} LentFd;

/* In a fork of the call's process. It removes `name` from `folder` when it takes no more calls. */
void resident_main(const Call *first, int listener, int folder, const char *name)
    __attribute__((noreturn));
