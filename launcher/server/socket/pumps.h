/* The streams that a thin client lends to the sidecar. Job control does not reach a tool there, so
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
} Pump;

/* Call it with signals blocked. The caller closes `lent`, and `pumps` has to last for good. */
bool pumps_start(Pump pumps[3], int lent[3], Error *error);
/* Waits until the tool's output has all gone on. Returns 0, or why some could not. */
int pumps_finish(Pump pumps[3]);
