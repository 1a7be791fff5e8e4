/* open and exec. */
#include <fcntl.h>
#include <linux/major.h>
#include <linux/openat2.h>
#include <sys/sysmacros.h>

#include "base/path.h"
#include "base/process.h"
#include "base/strings.h"
#include "policy/plan/executable.h"
#include "sandbox/broker/open.h"
#include "sandbox/supervisor/judge.h"

enum {
    CREATE_TRIES = 8,
    MAX_INTERPRETERS = 5,
    PTMX_MINOR = 2,
};

typedef struct {
    int flags;
    mode_t mode;
    uint64_t resolve;
    bool flags_can_change; /* they lie in the tool's memory */
} Opening;

unsigned content_rights(int flags)
{
    int access = flags & O_ACCMODE;
    return (access == O_WRONLY ? 0U : RIGHT_READ) |
           (access != O_RDONLY || (flags & O_TRUNC) ? RIGHT_WRITE : 0U);
}

static bool is_nameless_file(int flags)
{
    return (flags & O_TMPFILE) == O_TMPFILE;
}

/* The error that the kernel gives before it asks whether the access is allowed, or 0. */
static int early_error(const Found *found, int flags)
{
    mode_t type = found->status.st_mode;
    if (found->fd < 0)
        return !(flags & O_CREAT) ? -ENOENT : found->ends_in_slash ? -EISDIR : 0;
    if ((flags & O_CREAT) && (flags & O_EXCL))
        return -EEXIST;
    if ((flags & O_DIRECTORY) && !S_ISDIR(type))
        return -ENOTDIR;
    if (S_ISDIR(type) && !is_nameless_file(flags) &&
        ((flags & O_CREAT) || (content_rights(flags) & RIGHT_WRITE)))
        return -EISDIR;
    return S_ISLNK(type) ? -ELOOP : S_ISSOCK(type) ? -ENXIO : 0;
}

static bool is_standard_stream(const Supervisor *supervisor, const Found *found, unsigned rights)
{
    for (const Stream *stream = supervisor->streams;
         stream < supervisor->streams + COUNT(supervisor->streams); stream++)
        if (same_file(&stream->status, &found->status) && !(rights & ~stream->rights) &&
            (found->came_by_fd || S_ISCHR(found->status.st_mode)))
            return true;
    return false;
}

static bool holds_master(Arena *arena, pid_t pid, unsigned index)
{
    Pids fds = numbered_entries(arena, proc_path(pid, "fd").text);
    for_each(fd, fds) {
        struct stat status;
        char details[512];
        if (stat(proc_path(pid, "fd/%d", *fd).text, &status) == 0 &&
            status.st_rdev == makedev(TTYAUX_MAJOR, PTMX_MINOR) &&
            read_kernel_file(AT_FDCWD, proc_path(pid, "fdinfo/%d", *fd).text, details,
                             sizeof details) &&
            line_value(details, "tty-index:") && line_number(details, "tty-index:", 10) == index)
            return true;
    }
    return false;
}

static bool is_own_terminal(PendingSyscall *pending, const Found *found)
{
    if (!S_ISCHR(found->status.st_mode) || major(found->status.st_rdev) != UNIX98_PTY_SLAVE_MAJOR ||
        !path_below(found->path, "/dev/pts"))
        return false;
    Pids pids = process_descendants(&pending->arena, pending->supervisor->sandbox->keeper, NULL);
    for_each(pid, pids)
        if (holds_master(&pending->arena, *pid, minor(found->status.st_rdev)))
            return true;
    return false;
}

static Ruling judge_open(PendingSyscall *pending, const Found *found, unsigned rights)
{
    if (found->fd >= 0 && (found->came_by_fd || S_ISCHR(found->status.st_mode)) &&
        !weigh(pending, found, rights).is_allowed &&
        (is_standard_stream(pending->supervisor, found, rights) || is_own_terminal(pending, found)))
        return RULING_BROKER;
    return judge(pending, found, rights);
}

static const PinnedFile *pinned_file(const Plan *plan, const Found *found)
{
    for_each(file, plan->pinned_files)
        if (equal(file->path, found->path) || strings_contain(found->links, file->path))
            return file;
    return NULL;
}

/* Landlock does not see all that an open can do: the access mode 3 asks for neither reading nor
 * writing, and below ABI 3 a file opened for reading can be emptied. */
static bool may_continue(const PendingSyscall *pending, const Opening *opening)
{
    int access = opening->flags & O_ACCMODE;
    return !pending->plan->brokers_every_open && !opening->flags_can_change &&
           access != O_ACCMODE && !(access == O_RDONLY && (opening->flags & O_TRUNC));
}

/* To the broker, /dev/tty is the launcher's terminal. The tool may have made one of its own. */
static long open_own_terminal(PendingSyscall *pending, dev_t terminal, int flags)
{
    const char *path = arena_format(&pending->arena, "dev/pts/%u", minor(terminal));
    SCOPED_FD int fd = major(terminal) == UNIX98_PTY_SLAVE_MAJOR
                           ? open_without_links(pending->supervisor->sandbox->root, path, O_PATH)
                           : -1;
    return fd < 0 ? -ENXIO
                  : broker_reopen(&pending->supervisor->jobs, &pending->notification, fd, S_IFCHR,
                                  flags, 0);
}

static long open_found(PendingSyscall *pending, const Found *found, const Opening *opening)
{
    const Notification *notification = &pending->notification;
    int flags = opening->flags;
    bool creates = found->fd < 0 || is_nameless_file(flags);
    unsigned rights = found->fd < 0                                ? RIGHT_NAME | RIGHT_WRITE
                      : S_ISDIR(found->status.st_mode) && !creates ? RIGHT_LIST
                                                                   : content_rights(flags);
    Ruling ruling = judge_open(pending, found, rights);
    if (ruling == RULING_REFUSED)
        return -EACCES;
    /* For a file that exists too: it may be gone when the kernel looks. */
    long fault = creates || (flags & O_CREAT) ? check_mode(pending, found, opening->mode) : 0;
    if (fault)
        return fault;

    const PinnedFile *pinned = rights == RIGHT_READ ? pinned_file(pending->plan, found) : NULL;
    if (pinned)
        return broker_open_bytes(notification, pinned->content, flags);
    /* An open that can block is a job, so that the tracer knows when a signal has ended it. */
    if (ruling == RULING_CONTINUE && may_continue(pending, opening) &&
        !S_ISFIFO(found->status.st_mode))
        return ANSWER_CONTINUE;
    /* The kernel asks for a descriptor first. Even the open of a FIFO wakes its other end. */
    if ((creates || (flags & O_TRUNC) || S_ISFIFO(found->status.st_mode)) &&
        !notification_has_room(notification, 1))
        return -EMFILE;
    if (found->fd < 0)
        return broker_create(notification, found->folder, found->name, flags, opening->mode);
    if (S_ISCHR(found->status.st_mode) && found->status.st_rdev == makedev(TTYAUX_MAJOR, 0) &&
        process_terminal(notification->thread) != process_terminal(getpid()))
        return open_own_terminal(pending, process_terminal(notification->thread), flags);
    return broker_reopen(&pending->supervisor->jobs, notification, found->fd, found->status.st_mode,
                         flags, opening->mode);
}

/* The broker cannot hand over an O_PATH descriptor. Where a readable one will not do, the caller
 * falls back on openat. */
static long open_path_only(PendingSyscall *pending, const Found *found, int flags)
{
    mode_t type = found->status.st_mode;
    if (found->fd < 0)
        return -ENOENT;
    if (!(S_ISREG(type) || S_ISDIR(type)) ||
        !weigh(pending, found, S_ISDIR(type) ? RIGHT_LIST : RIGHT_READ).is_allowed)
        return -ENOSYS;
    return open_found(pending, found,
                      &(Opening){flags & (O_CLOEXEC | O_DIRECTORY), .flags_can_change = true});
}

static long open_with(PendingSyscall *pending, const Opening *opening)
{
    int flags = opening->flags;
    bool is_exclusive = (flags & O_CREAT) && (flags & O_EXCL);
    Lookup lookup;
    long answer = read_lookup(pending, false,
                              (flags & O_NOFOLLOW) || is_exclusive ? 0 : LOOKUP_FOLLOW, &lookup);
    lookup.resolve = opening->resolve;
    lookup.flags |= flags & O_CREAT ? 0 : LOOKUP_FILE;
    unsigned rights = content_rights(flags) | (flags & O_CREAT ? RIGHT_NAME : 0U);
    for (int tries = 0;
         tries < CREATE_TRIES && (tries ? answer == -EEXIST && !is_exclusive : !answer); tries++) {
        SCOPED(found_close) Found found = NOT_FOUND;
        answer = find(pending, lookup, rights, &found);
        if (!answer && (flags & O_PATH))
            return open_path_only(pending, &found, flags);
        answer = answer ?: early_error(&found, flags) ?: open_found(pending, &found, opening);
    }
    return answer;
}

long handle_open(PendingSyscall *pending)
{
    const Notification *notification = &pending->notification;
    if (refuse_to_sqlite(pending, (int)notification_flags(notification)))
        return -EACCES;
    if (sandbox_uses_ebpf(pending->supervisor->sandbox) ||
        ((notification_flags(notification) & O_PATH) && !is_redirected(pending)))
        return ANSWER_CONTINUE;
    return open_with(pending, &(Opening){(int)notification_flags(notification),
                                         (mode_t)notification_value(notification, 'v')});
}

long handle_open_how(PendingSyscall *pending)
{
    const Notification *notification = &pending->notification;
    struct open_how how;
    if (notification_value(notification, 'w') != sizeof how)
        return notification_value(notification, 'w') < sizeof how ? -EINVAL : -E2BIG;
    int fault =
        check_read(pending, notification_read(notification, notification_value(notification, 'v'),
                                              &how, sizeof how));
    if (fault || how.flags > INT_MAX || how.mode > ALLPERMS)
        return fault ?: -EINVAL;
    return open_with(pending, &(Opening){(int)how.flags, (mode_t)how.mode, how.resolve, true});
}

/* Landlock's rule stays with the file or folder that stood there at launch. */
static bool grant_has_gone(const PendingSyscall *pending, const Verdict *verdict)
{
    const Grant *grant = verdict->grant;
    struct stat now;
    if (!verdict->is_in_kernel)
        return true;
    return grant->origin == ORIGIN_MANIFEST && grant->path[1] &&
           fstatat(pending->supervisor->sandbox->root, grant->path + 1, &now, 0) == 0 &&
           (now.st_dev != grant->device || now.st_ino != grant->inode);
}

/* The kernel opens an interpreter with no syscall, and Landlock would refuse it with no record. */
static long judge_program(PendingSyscall *pending, const Found *found, int depth)
{
    if (!S_ISREG(found->status.st_mode) || !(found->status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
        return -EACCES;
    if (judge(pending, found, RIGHT_EXEC) == RULING_REFUSED)
        return -EACCES;
    Verdict verdict = weigh(pending, found, RIGHT_EXEC);
    if (grant_has_gone(pending, &verdict))
        return refuse_file(pending, found, RIGHT_EXEC, NULL,
                           "it is granted, but Landlock holds only what stood there when the call "
                           "began: build into a folder under sandbox.exec that exists by then, is "
                           "not replaced, and holds no denied folder or program");

    SCOPED_FD int fd = open(fd_path(found->fd).text, O_RDONLY | O_CLOEXEC);
    const char *interpreter = executable_start(&pending->arena, fd).interpreter;
    SCOPED(found_close) Found next = NOT_FOUND;
    if (!interpreter || depth == MAX_INTERPRETERS ||
        find(pending, (Lookup){AT_FDCWD, interpreter, LOOKUP_FOLLOW}, RIGHT_EXEC, &next) ||
        next.fd < 0)
        return ANSWER_CONTINUE;
    return judge_program(pending, &next, depth + 1);
}

long handle_exec(PendingSyscall *pending)
{
    SCOPED(found_close) Found found = NOT_FOUND;
    return find_existing(pending, RIGHT_EXEC, &found) ?: judge_program(pending, &found, 0);
}
