/* Gives each call's PID namespace its own range of process IDs. Calls share folders, and programs
 * name their temporary files and locks after these IDs. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

typedef struct {
    pid_t last;  /* that counts as given out before the tool's own */
    pid_t limit; /* where the kernel starts again from the bottom */
} PidRange;

/* Run by the keeper, while /proc is still the host's. `claim` gets a descriptor that holds the
 * range against other calls, or -1. */
bool pid_range_choose(PidRange *pid_range, int *claim, Error *error);
/* And then with its own /proc, since the host's may be read-only. */
bool pid_range_begin(PidRange pid_range, Error *error);
/* Whether `pid` can be among the first `count` that the namespace has given out. */
bool pid_range_covers(PidRange pid_range, pid_t count, pid_t pid);
