#include "sandbox/supervisor/input.h"

#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/units.h"
#include "sandbox/broker/notification.h"

enum {
    MOST_WATCHED = 64 /* descriptors of one wait that are looked at */
};

static bool is_input(const struct stat *input, pid_t thread, int fd)
{
    struct stat other;
    return stat(proc_path(thread, "fd/%d", fd).text, &other) == 0 ? same_file(input, &other)
                                                                  : errno == EACCES;
}

static bool polls_input(const struct stat *input, pid_t thread, const Sleep *sleep)
{
    struct pollfd watched[MOST_WATCHED];
    size_t count = MIN(sleep->arguments[1], COUNT(watched));
    if (count && notification_read(&(Notification){.thread = thread}, sleep->arguments[0], watched,
                                   count * sizeof *watched))
        return true;
    for (size_t i = 0; i < count; i++)
        if (is_input(input, thread, watched[i].fd))
            return true;
    return false;
}

static bool selects_input(const struct stat *input, pid_t thread, const Sleep *sleep)
{
    uint64_t watched = 0;
    if (sleep->arguments[1] && notification_read(&(Notification){.thread = thread},
                                                 sleep->arguments[1], &watched, sizeof watched))
        return true;
    for (int fd = 0; fd < MIN((int)sleep->arguments[0], MOST_WATCHED); fd++)
        if ((watched >> fd & 1) && is_input(input, thread, fd))
            return true;
    return false;
}

static bool epoll_has_input(Arena *arena, const struct stat *input, pid_t thread, int epoll)
{
    Bytes listing;
    if (!read_file(arena, proc_path(thread, "fdinfo/%d", epoll).text, MIB, &listing))
        return true;
    const char *at = listing.data;
    for (int i = 0; i < MOST_WATCHED && (at = strstr(at + 1, "tfd:")); i++)
        if (is_input(input, thread, (int)strtol(at + strlen("tfd:"), NULL, 10)))
            return true;
    return false;
}

static bool thread_awaits(Arena *arena, const struct stat *input, pid_t thread)
{
    ProcessStatus status;
    Sleep sleep;
    if (!process_sleep(thread, &sleep))
        return process_status(thread, &status) && status.state == 'S' &&
               !process_sleep(thread, &sleep);
    switch (sleep.syscall) {
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_splice:
        return is_input(input, thread, (int)sleep.arguments[0]);
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll:
        return polls_input(input, thread, &sleep);
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6:
        return selects_input(input, thread, &sleep);
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
        return epoll_has_input(arena, input, thread, (int)sleep.arguments[0]);
    default:
        return false;
    }
}

bool input_is_awaited(const struct stat *input, pid_t keeper)
{
    SCOPED(arena_free) Arena arena = {0};
    Pids pids = process_descendants(&arena, keeper, NULL);
    for_each(pid, pids) {
        Pids threads = numbered_entries(&arena, proc_path(*pid, "task").text);
        for_each(thread, threads)
            if (thread_awaits(&arena, input, *thread))
                return true;
    }
    return false;
}
