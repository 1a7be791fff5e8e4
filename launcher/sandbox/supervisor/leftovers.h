/* The processes that are left when the tool's first has exited. Those at work get time to finish,
 * and idle ones hold nothing up. */
#pragma once

#include <sys/stat.h>

#include "policy/plan/ending.h"

typedef struct {
    pid_t keeper;
    const struct stat *input; /* the call's */
    uint64_t changes;         /* syscalls that have changed a file, which the supervisor counts */
    uint64_t began_us;
    uint64_t deadline_us;
    uint64_t next_look_us; /* 0 while they are not watched */
    uint64_t progress_us;  /* when one was last seen to get something done, or 0 */
    bool has_waited_for_timer;
    uint64_t busy_since_us;
    uint64_t written;
    uint64_t switches;
    LeftBehind left; /* at the latest look */
} Leftovers;

void leftovers_watch(Leftovers *leftovers);
/* For when the call is to end soon. */
void leftovers_hurry(Leftovers *leftovers);
/* The milliseconds until the next look, or -1. */
int leftovers_wish(const Leftovers *leftovers);
/* Looks, if that is due. True once, when the wait for them is over. */
bool leftovers_are_due(Leftovers *leftovers);
