/* The supervisor: answers the tool's notified syscalls, passes signals on and gathers output, until
 * the keeper reports that the tree has ended. */
#pragma once

#include "base/capture.h"
#include "output/outcome.h"
#include "sandbox/setup/channel.h"
#include "sandbox/setup/sandbox.h"

typedef struct {
    Arena *arena;
    Events *events;
    Capture *captures; /* two: output and error */
    /* Gets each new event. Where it cannot record one, the call is ended. */
    bool (*record)(void *recorder, EventKind kind, const Event *event);
    void *recorder;
    const Scrubber *secrets; /* both are for events */
    const Scrubber *redacted;
    uint64_t most_output; /* on either stream, before the call is ended; 0 for any */
    /* Gets `recorder` before each wait, and may shorten that. Returns whether the call goes on. */
    bool (*pass_output)(void *recorder, int *wait_ms);

    bool has_executed;
    bool has_acted; /* it was let change a file that is not private, or use the network */
    bool has_ending;
    Ending ending;
    bool was_asked_to_end; /* by a signal that was passed on */
    Reason limit;          /* one that the supervisor saw the tool hit, or REASON_CANCELLED */
    LeftBehind left;
    bool may_have_interrupted; /* a syscall that would not have failed unconfined */
} Supervision;

/* Fails where the tool did not start, or where its end is not known. */
bool supervise(Sandbox *sandbox, Supervision *supervision, Error *error);
