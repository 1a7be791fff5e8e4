#include "sandbox/setup/freezer.h"

#include <fcntl.h>

Freezer freezer_open(const Sandbox *sandbox, Pids *elders)
{
    int folder = sandbox->launch.is_resident ? sandbox->cgroup->fd : -1;
    return (Freezer){folder < 0 ? -1 : openat(folder, "cgroup.freeze", O_WRONLY | O_CLOEXEC),
                     elders};
}

static void signal_all(const Freezer *freezer, int signal)
{
    SCOPED(arena_free) Arena arena = {0};
    if (getpid() == 1) {
        kill(-1, signal);
        return;
    }
    Pids all = process_descendants(&arena, getpid(), freezer->elders);
    for_each(pid, all)
        kill(*pid, signal);
}

void freezer_set(Freezer *freezer, bool is_frozen)
{
    if (is_frozen != freezer->is_frozen && !write_all(freezer->file, is_frozen ? "1" : "0", 1))
        signal_all(freezer, is_frozen ? SIGSTOP : SIGCONT);
    freezer->is_frozen = is_frozen;
}

void freezer_renew(const Freezer *freezer)
{
    if (freezer->is_frozen && freezer->file < 0)
        signal_all(freezer, SIGSTOP);
}
