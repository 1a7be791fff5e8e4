/* The streams that a thin client passes to the sidecar. Job control does not reach a tool there, so
 * it never gets the terminal; and another user could not open the client's files again as
 * /dev/stdout. For those it gets a pipe, which a thread here fills or empties. */
#pragma once

#include <pthread.h>

#include "base/error.h"

typedef struct {
    bool is_running;
    pthread_t thread;
    int from;
    int to;
    int lost; /* the errno of a write that failed */
} Forwarder;

/* Call it with signals blocked. The caller closes `passed`, and `pumps` has to last for good. */
bool forwarders_start(Forwarder forwarders[3], int passed[3], Error *error);
/* Waits until the tool's output has all gone on. Returns 0, or why some could not. */
int forwarders_finish(Forwarder forwarders[3]);
