/* Length, mode, owner, times and attributes. Landlock has no say on these (on the length, none
 * below ABI 3), so the broker always acts itself. */
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <utime.h>

#include "base/strings.h"
#include "sandbox/supervisor/judge.h"

/* As setxattrat takes them. */
typedef struct {
    uint64_t value;
    uint32_t size;
    uint32_t flags;
} AttributeValue;

typedef struct {
    char text[XATTR_NAME_MAX + 1];
} AttributeName;

static int read_value(PendingSyscall *pending, uint64_t address, void *data, size_t size)
{
    return check_read(pending, notification_read(&pending->notification, address, data, size));
}

static int read_name(PendingSyscall *pending, AttributeName *name)
{
    const Notification *notification = &pending->notification;
    int fault = notification_read_string(notification, notification_value(notification, 'v'),
                                         name->text, sizeof name->text);
    return fault == -ENAMETOOLONG ? -ERANGE : check_read(pending, fault);
}

static long set_length(PendingSyscall *pending, const Found *found)
{
    off_t length = (off_t)notification_value(&pending->notification, 'v');
    uint64_t most = pending->plan->limits.file_size.value;
    if (most && length > 0 && (uint64_t)length > most) {
        pending->supervisor->summary.limit = REASON_FILE_SIZE_LIMIT;
        return -EFBIG;
    }
    return answer_from(truncate(fd_path(found->fd).text, length));
}

static long set_mode(PendingSyscall *pending, const Found *found)
{
    mode_t mode = (mode_t)notification_value(&pending->notification, 'v');
    if (S_ISLNK(found->status.st_mode))
        return -EOPNOTSUPP;
    return (S_ISDIR(found->status.st_mode) ? 0 : check_mode(pending, found, mode))
               ?: answer_from(chmod(fd_path(found->fd).text, mode));
}

static long set_times(PendingSyscall *pending, const Found *found)
{
    uint64_t address = notification_value(&pending->notification, 'v');
    Action action = pending->notification.call->action;
    FdPath path = fd_path(found->fd);
    union {
        struct utimbuf seconds;
        struct timeval microseconds[2];
        struct timespec nanoseconds[2];
    } times;
    if (!address)
        return answer_from(utimensat(AT_FDCWD, path.text, NULL, 0));
    int fault = read_value(pending, address, &times,
                           action == ACTION_UTIME ? sizeof times.seconds : sizeof times);
    if (fault)
        return fault;
    return answer_from(action == ACTION_UTIME ? utime(path.text, &times.seconds)
                       : action == ACTION_UTIMES
                           ? utimes(path.text, times.microseconds)
                           : utimensat(AT_FDCWD, path.text, times.nanoseconds, 0));
}

static long set_attribute(PendingSyscall *pending, const Found *found)
{
    const Notification *notification = &pending->notification;
    AttributeName name;
    AttributeValue given = {notification_value(notification, 'w'),
                            (uint32_t)notification_value(notification, 'x'),
                            (uint32_t)notification_value(notification, 'y')};
    int fault = read_name(pending, &name);
    if (!fault && notification->call->action == ACTION_SET_ATTRIBUTE_AT)
        fault = given.size != sizeof given ? -EINVAL
                                           : read_value(pending, given.value, &given, sizeof given);
    if (fault || given.size > XATTR_SIZE_MAX)
        return fault ?: -E2BIG;
    char *value = arena_alloc(&pending->arena, given.size);
    return read_value(pending, given.value, value, given.size)
               ?: answer_from(setxattr(fd_path(found->fd).text, name.text, value, given.size,
                                       (int)given.flags));
}

static long apply(PendingSyscall *pending, const Found *found)
{
    const Notification *notification = &pending->notification;
    AttributeName name;
    switch (notification->call->action) {
    case ACTION_TRUNCATE:
        return set_length(pending, found);
    case ACTION_CHMOD:
        return set_mode(pending, found);
    case ACTION_CHOWN:
        return answer_from(fchownat(found->fd, "", (uid_t)notification_value(notification, 'v'),
                                    (gid_t)notification_value(notification, 'w'), AT_EMPTY_PATH));
    case ACTION_SET_ATTRIBUTE:
    case ACTION_SET_ATTRIBUTE_AT:
        return set_attribute(pending, found);
    case ACTION_REMOVE_ATTRIBUTE:
        return read_name(pending, &name)
                   ?: answer_from(removexattr(fd_path(found->fd).text, name.text));
    default:
        return set_times(pending, found);
    }
}

long handle_change(PendingSyscall *pending)
{
    unsigned rights =
        pending->notification.call->action == ACTION_TRUNCATE ? RIGHT_WRITE : RIGHT_METADATA;
    SCOPED(found_close) Found found = NOT_FOUND;
    int fault = find_existing(pending, rights, &found);
    if (fault)
        return fault;
    if (refuse_change_to_sqlite(pending, &found))
        return -EACCES;
    if (S_ISSOCK(found.status.st_mode) && weigh(pending, &found, RIGHT_SOCKET).is_allowed)
        rights = RIGHT_SOCKET;
    return judge(pending, &found, rights) == RULING_REFUSED ? -EACCES : apply(pending, &found);
}

/* A user's attribute is content. The others are labels and permissions, which `ls -l` shows. */
long handle_get_attribute(PendingSyscall *pending)
{
    const Notification *notification = &pending->notification;
    AttributeName name;
    SCOPED(found_close) Found found = NOT_FOUND;
    int fault = read_name(pending, &name);
    /* A user namespace would spoil the IDs in an ACL, and a copy of the file would lose it. */
    if (notification->number == SYS_fgetxattr &&
        (fault || !starts_with(name.text, "system.posix_acl_")))
        return ANSWER_CONTINUE;
    bool is_content =
        !fault && !starts_with(name.text, "system.") && !starts_with(name.text, "security.");
    if (fault || (fault = find_existing(pending, is_content ? RIGHT_READ : 0, &found)))
        return fault;

    size_t room = notification_value(notification, 'x') < XATTR_SIZE_MAX
                      ? notification_value(notification, 'x')
                      : XATTR_SIZE_MAX;
    char *value = arena_alloc(&pending->arena, room);
    long size = answer_from(getxattr(fd_path(found.fd).text, name.text, value, room));
    if (size == -ENODATA || size == -EOPNOTSUPP)
        return size;
    if (is_content && judge(pending, &found, RIGHT_READ) == RULING_REFUSED)
        return -EACCES;
    if (size <= 0 || !room)
        return size;
    return notification_write(notification, notification_value(notification, 'w'), value,
                              (size_t)size)
               ?: size;
}
