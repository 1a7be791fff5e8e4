/* The launcher's work while the tool runs: it passes signals on, takes output, and hears from the
 * supervisor what the tool has tried. */
#pragma once

#include "base/capture.h"
#include "sandbox/client/sandbox.h"
#include "sandbox/client/signals.h"

typedef struct {
    SandboxLink *sandbox;
    const Plan *plan;
    const int *streams;
    Link *link;           /* to the caller, or NULL */
    Capture *captures;    /* two: output and error */
    uint64_t most_output; /* on either stream, before the call is ended; 0 for any */
    /* Gets each MESSAGE_ATTEMPT and MESSAGE_REPEATS. Returns VERDICT_ bits. */
    unsigned (*record)(void *log, const Message *message);
    void *log;
    /* Is called before each wait, and may shorten that. Returns whether the call goes on. */
    bool (*pass_output)(void *flow, int *wait_ms);
    void *flow;
    int *guard; /* the socket to it; -1 where there is none, or no longer */
    /* Takes one message from there. Returns whether the call goes on. */
    bool (*hear_guard)(void *listener);
    void *listener;

    Summary summary; /* whose `limit` may also be REASON_CANCELLED, or one on the output */
    Relay relay;
    Reason ended_for; /* by the launcher */
    bool is_ending;
    bool is_over;
    Error failure;
} Follower;

/* Lets the tool start. Fails where it did not, or where its end is not known. */
bool follower_run(Follower *follower, Error *error);
/* Whether the tool sleeps until its input has data. Where that cannot be seen, it may. */
bool follower_sees_input_awaited(Follower *follower);

/* For a loop of the caller's own. Each takes one message. The first returns the number of a reply,
 * and -1 for any other. */
int follower_hear(Follower *follower);
void follower_hear_guard(Follower *follower);
