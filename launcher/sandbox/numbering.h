/* Gives each call's PID namespace its own range of process IDs. Calls share folders, and programs
 * name their temporary files and locks after these IDs. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

typedef struct {
    pid_t last;  /* that counts as given out before the tool's own */
    pid_t limit; /* where the kernel starts again from the bottom */
} Numbering;

/* Run by the keeper, while /proc is still the host's. `claim` gets a descriptor that holds the
 * range against other calls, or -1. */
bool numbering_choose(Numbering *numbering, int *claim, Error *error);
/* And then with its own /proc, since the host's may be read-only. */
bool numbering_begin(Numbering numbering, Error *error);
/* Whether `pid` can be among the first `count` that the namespace has given out. */
bool numbering_covers(Numbering numbering, pid_t count, pid_t pid);
