/* A user namespace shows all of the caller's groups but one as 65534, and a program that keeps a
 * file's group would pass that number on. The broker, which is outside, shows the real ones. */
#include "sandbox/supervisor/owners.h"

#include <fcntl.h>

#include "sandbox/supervisor/judge.h"

long handle_owner(PendingSyscall *pending)
{
    const Notification *notification = &pending->notification;
    SCOPED(found_close) Found found = NOT_FOUND;
    if (find_existing(pending, 0, &found) || found.status.st_gid == getegid() ||
        !group_member(found.status.st_gid))
        return ANSWER_CONTINUE;
    if (notification->call->action == ACTION_STAT)
        return notification_write(notification, notification_value(notification, 'v'),
                                  &found.status, sizeof found.status);
    struct statx details;
    return answer_from(statx(found.fd, "", AT_EMPTY_PATH,
                             (unsigned)notification_value(notification, 'v'), &details))
               ?: notification_write(notification, notification_value(notification, 'w'), &details,
                                     sizeof details);
}

long handle_groups(PendingSyscall *pending)
{
    const Notification *notification = &pending->notification;
    int count = getgroups(0, NULL);
    if (count <= 0 || notification_int(notification, 'v') < count)
        return ANSWER_CONTINUE;
    size_t size = (size_t)count * sizeof(gid_t);
    gid_t *groups = arena_alloc(&pending->arena, size);
    return getgroups(count, groups) < 0
               ? -errno
               : notification_write(notification, notification_value(notification, 'w'), groups, size) ?: count;
}
