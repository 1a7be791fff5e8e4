/* Ends the tool's process tree. */
#pragma once

#include "base/process.h"
#include "sandbox/host/cgroup.h"

typedef struct {
    pid_t pid;
    bool has_ended;
    int wait_status;
} Child;

/* Kills and reaps every descendant of this process, which is a subreaper or the init of a PID
 * namespace. Notes how `tool` ended, where that is not NULL. */
void reap_tree(const Cgroup *cgroup, Child *tool);
