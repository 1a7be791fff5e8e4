#include "sandbox/supervisor/own_processes.h"

#include <fcntl.h>

#include "base/process.h"

bool has_own_numbers(const Supervisor *supervisor)
{
    return supervisor->sandbox->plan->layout == LAYOUT_NAMESPACES;
}

bool is_own_process(const Supervisor *supervisor, pid_t pid)
{
    return has_own_numbers(supervisor) ? pid > 1
                                       : process_descends_from(pid, supervisor->sandbox->keeper);
}

static bool exists_on_host(pid_t pid)
{
    return access(proc_path(pid, "stat").text, F_OK) == 0;
}

/* In a PID namespace the kernel finds no outside process, but the attempt is still worth a record.
 * The namespace cannot have given out more numbers than the host has since the call began, so any
 * other is the host's. */
bool is_outside(const Supervisor *supervisor, pid_t pid)
{
    if (!has_own_numbers(supervisor))
        return !is_own_process(supervisor, pid) && exists_on_host(pid);
    pid_t given_out = newest_pid() - supervisor->sandbox->keeper + 1;
    char own[32];
    snprintf(own, sizeof own, "proc/%d", pid);
    return pid == 1 ||
           (given_out > 0 && !pid_range_covers(supervisor->sandbox->pid_range, given_out, pid) &&
            exists_on_host(pid) && faccessat(supervisor->sandbox->root, own, F_OK, 0) < 0);
}
