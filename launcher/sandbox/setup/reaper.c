#include "sandbox/setup/reaper.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FIRST_PAUSE_US = 200,
    LONGEST_PAUSE_US =
        20000, /* a supervisor that is stopped does not release those that it traces */
};

static void kill_descendants(const Cgroup *cgroup)
{
    cgroup_kill(cgroup);
    SCOPED(arena_free) Arena arena = {0};
    Pids all = process_descendants(&arena, getpid(), NULL);
    for_each(pid, all)
        kill(*pid, SIGKILL);
    /* A process that keeps forking and exiting outruns a listing, but not this. */
    pid_t newest = newest_pid();
    if (newest != getpid() && process_descends_from(newest, getpid()))
        kill(newest, SIGKILL);
}

void reap_tree(const Cgroup *cgroup, Child *tool)
{
    /* The supervisor passes no tool. */
    bool owns_namespace = tool && getpid() == 1;
    int status;
    useconds_t pause_us = FIRST_PAUSE_US;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG | __WALL)) >= 0;) {
        if (tool && ended == tool->pid && !tool->has_ended)
            *tool = (Child){ended, true, status};
        if (ended)
            continue;
        if (owns_namespace)
            kill(-1, SIGKILL);
        else
            kill_descendants(cgroup);
        usleep(pause_us);
        pause_us = MIN(pause_us + pause_us / 16, LONGEST_PAUSE_US);
    }
}
