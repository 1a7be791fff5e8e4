/* stat, access, readlink and the like need no grant. They come here only where the broker stands in
 * for a mount on /tmp, so that they find the same files as an open does. */
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/param.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include "sandbox/supervisor/judge.h"

static long list_attributes(PendingSyscall *pending, const Found *found, uint64_t address,
                            uint64_t size)
{
    size_t room = MIN(size, XATTR_LIST_MAX);
    char *names = arena_alloc(&pending->arena, room);
    long length = answer_from(listxattr(fd_path(found->fd).text, names, room));
    if (length <= 0 || !room)
        return length;
    return notification_write(&pending->notification, address, names, (size_t)length) ?: length;
}

/* No process can change another's folder. Where the host has one of that name, the tool enters it,
 * and its relative paths are redirected. A script that went on elsewhere would harm those files. */
static long enter(PendingSyscall *pending, const Found *found)
{
    Lookup lookup;
    struct stat status;
    if (!S_ISDIR(found->status.st_mode))
        return -ENOTDIR;
    int fault = read_lookup(pending, false, 0, &lookup);
    SCOPED_FD int start = fault ?: lookup_start(pending, AT_FDCWD);
    if (start < 0 || (fstatat(start, lookup.path, &status, 0) == 0 && S_ISDIR(status.st_mode)))
        return start < 0 ? start : ANSWER_CONTINUE;
    pending->supervisor->must_end = true;
    return refuse_syscall(
        pending, EACCES,
        "this host gives the call no mount namespace, so it cannot enter a folder "
        "that it has made in a private /tmp or /dev/shm: make that folder in "
        "$TMPDIR, or allow user namespaces");
}

static long look_at(PendingSyscall *pending, const Found *found)
{
    const Notification *notification = &pending->notification;
    uint64_t first = notification_value(notification, 'v');
    uint64_t second = notification_value(notification, 'w');
    struct statx details;
    struct statfs system;
    char text[PATH_MAX];
    long length;
    switch (notification->call->action) {
    case ACTION_STAT:
        return notification_write(notification, first, &found->status, sizeof found->status);
    case ACTION_STATX:
        return answer_from(statx(found->fd, "", AT_EMPTY_PATH, (unsigned)first, &details))
                   ?: notification_write(notification, second, &details, sizeof details);
    case ACTION_STATFS:
        return answer_from(fstatfs(found->fd, &system))
                   ?: notification_write(notification, first, &system, sizeof system);
    case ACTION_LIST_ATTRIBUTES:
        return list_attributes(pending, found, first, second);
    case ACTION_CHDIR:
        return enter(pending, found);
    case ACTION_ACCESS:
        return answer_from(faccessat(found->fd, "", (int)first, AT_EMPTY_PATH | AT_EACCESS));
    default:
        if (!S_ISLNK(found->status.st_mode))
            return -EINVAL;
        length = answer_from(readlinkat(found->fd, "", text, MIN((unsigned)second, sizeof text)));
        return length < 0 ? length : notification_write(notification, first, text, (size_t)length) ?: length;
    }
}

bool is_redirected(PendingSyscall *pending)
{
    Lookup lookup;
    return read_lookup(pending, false, 0, &lookup) == 0 && lookup_redirect(pending, lookup);
}

long handle_look(PendingSyscall *pending)
{
    if (!is_redirected(pending))
        return ANSWER_CONTINUE;
    SCOPED(found_close) Found found = NOT_FOUND;
    return find_existing(pending, 0, &found) ?: look_at(pending, &found);
}
