#include "sandbox/supervisor/activity.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/file.h"
#include "base/path.h"
#include "base/units.h"
#include "sandbox/broker/notification.h"

#define UNIX_LISTENS 0x10000

typedef enum {
    WAIT_UNKNOWN,
    WAIT_TO_WRITE,
    WAIT_FOR_OTHERS,
    WAIT_MILLISECONDS,
    WAIT_TIMEVAL,
    WAIT_TIMESPEC,
} WaitKind;

typedef struct {
    int syscall;
    WaitKind kind;
    int timeout; /* which argument it is */
} Wait;

/* clang-format off */
static const Wait WAITS[] = {
    {SYS_write, WAIT_TO_WRITE}, {SYS_writev, WAIT_TO_WRITE}, {SYS_sendto, WAIT_TO_WRITE},
    {SYS_sendmsg, WAIT_TO_WRITE}, {SYS_sendfile, WAIT_TO_WRITE},
    {SYS_read, WAIT_FOR_OTHERS}, {SYS_readv, WAIT_FOR_OTHERS}, {SYS_recvfrom, WAIT_FOR_OTHERS},
    {SYS_recvmsg, WAIT_FOR_OTHERS}, {SYS_accept, WAIT_FOR_OTHERS}, {SYS_accept4, WAIT_FOR_OTHERS},
    {SYS_wait4, WAIT_FOR_OTHERS}, {SYS_waitid, WAIT_FOR_OTHERS}, {SYS_openat, WAIT_FOR_OTHERS},
    {SYS_rt_sigsuspend, WAIT_FOR_OTHERS},
    {SYS_nanosleep, WAIT_TIMESPEC, 0}, {SYS_clock_nanosleep, WAIT_TIMESPEC, 2},
    {SYS_ppoll, WAIT_TIMESPEC, 2}, {SYS_pselect6, WAIT_TIMESPEC, 4}, {SYS_futex, WAIT_TIMESPEC, 3},
    {SYS_rt_sigtimedwait, WAIT_TIMESPEC, 2}, {SYS_epoll_pwait2, WAIT_TIMESPEC, 3},
    {SYS_epoll_pwait, WAIT_MILLISECONDS, 3},
#ifdef SYS_open
    {SYS_open, WAIT_FOR_OTHERS}, {SYS_pause, WAIT_FOR_OTHERS}, {SYS_select, WAIT_TIMEVAL, 4},
    {SYS_poll, WAIT_MILLISECONDS, 2}, {SYS_epoll_wait, WAIT_MILLISECONDS, 3},
#endif
};
/* clang-format on */

static Wait wait_in(int syscall)
{
    for (size_t i = 0; i < COUNT(WAITS); i++)
        if (WAITS[i].syscall == syscall)
            return WAITS[i];
    return (Wait){syscall};
}

/* The time from which the timeout counts: now, where it is a moment and not a length. */
static struct timespec origin_of(const Sleep *sleep)
{
    struct timespec now = {0};
    uint64_t flags = sleep->arguments[1];
    if (sleep->syscall == SYS_clock_nanosleep && (flags & TIMER_ABSTIME))
        clock_gettime((clockid_t)sleep->arguments[0], &now);
    if (sleep->syscall == SYS_futex && ((int)flags & FUTEX_CMD_MASK) != FUTEX_WAIT)
        clock_gettime(flags & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC, &now);
    return now;
}

static uint64_t timer_of(pid_t thread, const Sleep *sleep, Wait wait)
{
    uint64_t given = sleep->arguments[wait.timeout];
    if (wait.kind == WAIT_MILLISECONDS)
        return (int)given < 0 ? NO_TIMER : (uint32_t)given * UINT64_C(1000);
    struct timespec time;
    if (!given || notification_read(&(Notification){.thread = thread}, given, &time, sizeof time))
        return NO_TIMER;
    struct timespec origin = origin_of(sleep);
    double us =
        ((double)time.tv_sec - (double)origin.tv_sec) * 1e6 +
        ((double)time.tv_nsec - (double)origin.tv_nsec) / (wait.kind == WAIT_TIMEVAL ? 1 : 1000);
    return us > UINT32_MAX ? NO_TIMER : (uint64_t)MAX(us, 0);
}

/* The wait for a job, such as the open of a FIFO, has the state of a wait for the disk. */
static void add_thread(Activity *activity, pid_t thread)
{
    ProcessStatus status;
    Sleep sleep;
    if (!process_status(thread, &status) || status.state == 'Z')
        return;
    activity->switches += status.switches + (uint64_t)thread;
    bool is_known = process_sleep(thread, &sleep);
    Wait wait = is_known && strchr("SD", status.state) ? wait_in(sleep.syscall) : (Wait){0};
    if (status.state == 'R' || wait.kind == WAIT_TO_WRITE || (status.state == 'D' && !wait.kind))
        activity->is_busy = true;
    else if (!wait.kind)
        activity->waits_blindly = true;
    else if (wait.kind != WAIT_FOR_OTHERS) {
        uint64_t timer_us = timer_of(thread, &sleep, wait);
        activity->timer_us = MIN(activity->timer_us, timer_us);
    }
}

static uint64_t column(const char *line, int index, int base)
{
    for (line += strspn(line, " "); index--; line += strspn(line, " "))
        line += strcspn(line, " ");
    return strtoull(line, NULL, base);
}

static void read_table(SocketTables *tables, const char *path, bool is_tcp)
{
    Bytes table;
    if (!read_file(tables->arena, path, 64 * MIB, &table))
        return;
    for (const char *line; (line = strsep(&table.data, "\n"));) {
        uint64_t state = column(line, 3, 16);
        ino_t inode = column(line, is_tcp ? 9 : 6, 10);
        if (state == (is_tcp ? TCP_LISTEN : UNIX_LISTENS))
            list_add(tables->arena, &tables->listening, inode);
        else if (is_tcp && (state == TCP_ESTABLISHED || state == TCP_SYN_SENT))
            list_add(tables->arena, &tables->connected, inode);
    }
}

/* Returns whether it is connected. */
static bool add_socket(Activity *activity, ino_t inode, SocketTables *tables)
{
    if (!tables->is_read) {
        read_table(tables, "/proc/net/tcp", true);
        read_table(tables, "/proc/net/tcp6", true);
        read_table(tables, "/proc/net/unix", false);
        tables->is_read = true;
    }
    for_each(listening, tables->listening)
        activity->is_server |= *listening == inode;
    for_each(connected, tables->connected)
        if (*connected == inode)
            return true;
    return false;
}

static bool has_unread_data(const char *link)
{
    SCOPED_FD int held = open(link, O_PATH | O_CLOEXEC);
    struct stat status;
    if (fstat(held, &status) < 0 || !S_ISFIFO(status.st_mode))
        return false;
    SCOPED_FD int pipe = open(fd_path(held).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    int count = 0;
    return ioctl(pipe, FIONREAD, &count) == 0 && count;
}

/* Only its standard input counts as input: other pipes hold wake-ups, or make's tokens. */
static void add_descriptors(Activity *activity, pid_t pid, const struct stat *input,
                            SocketTables *tables)
{
    bool has_work = false;
    Pids fds = numbered_entries(tables->arena, proc_path(pid, "fd").text);
    for_each(fd, fds) {
        ProcPath link = proc_path(pid, "fd/%d", *fd);
        struct stat file;
        if (stat(link.text, &file) < 0)
            continue;
        bool is_input = same_file(&file, input);
        activity->has_peer |= S_ISSOCK(file.st_mode) ? is_input || *fd > STDERR_FILENO
                                                     : is_input && S_ISFIFO(file.st_mode);
        if (is_input)
            continue;
        struct stat opening; /* a descriptor's link has the mode that it was opened with */
        activity->writes_file |= *fd > STDERR_FILENO && S_ISREG(file.st_mode) && file.st_nlink &&
                                 lstat(link.text, &opening) == 0 && (opening.st_mode & S_IWUSR);
        if (*fd == STDIN_FILENO)
            has_work |= has_unread_data(link.text);
        else if (*fd > STDERR_FILENO && S_ISSOCK(file.st_mode))
            has_work |= add_socket(activity, file.st_ino, tables);
    }
    activity->is_busy |= has_work && !activity->is_server;
}

Activity activity_of(pid_t pid, const struct stat *input, SocketTables *tables)
{
    Activity activity = {.timer_us = NO_TIMER};
    Pids threads = numbered_entries(tables->arena, proc_path(pid, "task").text);
    for_each(thread, threads)
        add_thread(&activity, *thread);
    add_descriptors(&activity, pid, input, tables);
    char counts[512];
    read_kernel_file(AT_FDCWD, proc_path(pid, "io").text, counts, sizeof counts);
    activity.written = line_number(counts, "wchar:", 10);
    return activity;
}
