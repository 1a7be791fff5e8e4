/* Length, mode, owner, times and attributes. Landlock has no say on these (on the length, none
 * below ABI 3), so the broker always acts itself. */
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <utime.h>

#include "base/text.h"
#include "watch/judge.h"

/* As setxattrat takes them. */
typedef struct {
    uint64_t value;
    uint32_t size;
    uint32_t flags;
} AttributeValue;

typedef struct {
    char text[XATTR_NAME_MAX + 1];
} AttributeName;

static int read_value(Inquiry *inquiry, uint64_t address, void *data, size_t size)
{
    return check_read(inquiry, notice_read(&inquiry->notice, address, data, size));
}

static int read_name(Inquiry *inquiry, AttributeName *name)
{
    const Notice *notice = &inquiry->notice;
    int fault =
        notice_read_string(notice, notice_value(notice, 'v'), name->text, sizeof name->text);
    return fault == -ENAMETOOLONG ? -ERANGE : check_read(inquiry, fault);
}

static long set_length(Inquiry *inquiry, const Found *found)
{
    off_t length = (off_t)notice_value(&inquiry->notice, 'v');
    uint64_t most = inquiry->plan->limits.file_size.value;
    if (most && length > 0 && (uint64_t)length > most) {
        inquiry->watch->supervision->limit = REASON_FILE_SIZE_LIMIT;
        return -EFBIG;
    }
    return answer_from(truncate(fd_path(found->fd).text, length));
}

static long set_mode(Inquiry *inquiry, const Found *found)
{
    mode_t mode = (mode_t)notice_value(&inquiry->notice, 'v');
    if (S_ISLNK(found->status.st_mode))
        return -EOPNOTSUPP;
    return (S_ISDIR(found->status.st_mode) ? 0 : check_mode(inquiry, found, mode))
               ?: answer_from(chmod(fd_path(found->fd).text, mode));
}

static long set_times(Inquiry *inquiry, const Found *found)
{
    uint64_t address = notice_value(&inquiry->notice, 'v');
    Action action = inquiry->notice.call->action;
    FdPath path = fd_path(found->fd);
    union {
        struct utimbuf seconds;
        struct timeval microseconds[2];
        struct timespec nanoseconds[2];
    } times;
    if (!address)
        return answer_from(utimensat(AT_FDCWD, path.text, NULL, 0));
    int fault = read_value(inquiry, address, &times,
                           action == ACTION_UTIME ? sizeof times.seconds : sizeof times);
    if (fault)
        return fault;
    return answer_from(action == ACTION_UTIME ? utime(path.text, &times.seconds)
                       : action == ACTION_UTIMES
                           ? utimes(path.text, times.microseconds)
                           : utimensat(AT_FDCWD, path.text, times.nanoseconds, 0));
}

static long set_attribute(Inquiry *inquiry, const Found *found)
{
    const Notice *notice = &inquiry->notice;
    AttributeName name;
    AttributeValue given = {notice_value(notice, 'w'), (uint32_t)notice_value(notice, 'x'),
                            (uint32_t)notice_value(notice, 'y')};
    int fault = read_name(inquiry, &name);
    if (!fault && notice->call->action == ACTION_SET_ATTRIBUTE_AT)
        fault = given.size != sizeof given ? -EINVAL
                                           : read_value(inquiry, given.value, &given, sizeof given);
    if (fault || given.size > XATTR_SIZE_MAX)
        return fault ?: -E2BIG;
    char *value = arena_alloc(&inquiry->arena, given.size);
    return read_value(inquiry, given.value, value, given.size)
               ?: answer_from(setxattr(fd_path(found->fd).text, name.text, value, given.size,
                                       (int)given.flags));
}

static long apply(Inquiry *inquiry, const Found *found)
{
    const Notice *notice = &inquiry->notice;
    AttributeName name;
    switch (notice->call->action) {
    case ACTION_TRUNCATE:
        return set_length(inquiry, found);
    case ACTION_CHMOD:
        return set_mode(inquiry, found);
    case ACTION_CHOWN:
        return answer_from(fchownat(found->fd, "", (uid_t)notice_value(notice, 'v'),
                                    (gid_t)notice_value(notice, 'w'), AT_EMPTY_PATH));
    case ACTION_SET_ATTRIBUTE:
    case ACTION_SET_ATTRIBUTE_AT:
        return set_attribute(inquiry, found);
    case ACTION_REMOVE_ATTRIBUTE:
        return read_name(inquiry, &name)
                   ?: answer_from(removexattr(fd_path(found->fd).text, name.text));
    default:
        return set_times(inquiry, found);
    }
}

long handle_change(Inquiry *inquiry)
{
    unsigned rights =
        inquiry->notice.call->action == ACTION_TRUNCATE ? RIGHT_WRITE : RIGHT_METADATA;
    SCOPED(found_close) Found found = NOT_FOUND;
    int fault = find_existing(inquiry, rights, &found);
    if (fault)
        return fault;
    if (refuse_change_to_sqlite(inquiry, &found))
        return -EACCES;
    if (S_ISSOCK(found.status.st_mode) && weigh(inquiry, &found, RIGHT_SOCKET).is_allowed)
        rights = RIGHT_SOCKET;
    return judge(inquiry, &found, rights) == RULING_REFUSED ? -EACCES : apply(inquiry, &found);
}

/* A user's attribute is content. The others are labels and permissions, which `ls -l` shows. */
long handle_get_attribute(Inquiry *inquiry)
{
    const Notice *notice = &inquiry->notice;
    AttributeName name;
    SCOPED(found_close) Found found = NOT_FOUND;
    int fault = read_name(inquiry, &name);
    /* A user namespace would spoil the IDs in an ACL, and a copy of the file would lose it. */
    if (notice->number == SYS_fgetxattr && (fault || !starts_with(name.text, "system.posix_acl_")))
        return ANSWER_CONTINUE;
    bool is_content =
        !fault && !starts_with(name.text, "system.") && !starts_with(name.text, "security.");
    if (fault || (fault = find_existing(inquiry, is_content ? RIGHT_READ : 0, &found)))
        return fault;

    size_t room =
        notice_value(notice, 'x') < XATTR_SIZE_MAX ? notice_value(notice, 'x') : XATTR_SIZE_MAX;
    char *value = arena_alloc(&inquiry->arena, room);
    long size = answer_from(getxattr(fd_path(found.fd).text, name.text, value, room));
    if (size == -ENODATA || size == -EOPNOTSUPP)
        return size;
    if (is_content && judge(inquiry, &found, RIGHT_READ) == RULING_REFUSED)
        return -EACCES;
    if (size <= 0 || !room)
        return size;
    return notice_write(notice, notice_value(notice, 'w'), value, (size_t)size) ?: size;
}
