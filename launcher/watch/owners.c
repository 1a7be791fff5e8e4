/* A user namespace shows all of the caller's groups but one as 65534, and a program that keeps a
 * file's group would pass that number on. The broker, which is outside, shows the real ones. */
#include "watch/owners.h"

#include <fcntl.h>

#include "watch/judge.h"

long handle_owner(Inquiry *inquiry)
{
    const Notice *notice = &inquiry->notice;
    SCOPED(found_close) Found found = NOT_FOUND;
    if (find_existing(inquiry, 0, &found) || found.status.st_gid == getegid() ||
        !group_member(found.status.st_gid))
        return ANSWER_CONTINUE;
    if (notice->call->action == ACTION_STAT)
        return notice_write(notice, notice_value(notice, 'v'), &found.status, sizeof found.status);
    struct statx details;
    return answer_from(
               statx(found.fd, "", AT_EMPTY_PATH, (unsigned)notice_value(notice, 'v'), &details))
               ?: notice_write(notice, notice_value(notice, 'w'), &details, sizeof details);
}

long handle_groups(Inquiry *inquiry)
{
    const Notice *notice = &inquiry->notice;
    int count = getgroups(0, NULL);
    if (count <= 0 || notice_int(notice, 'v') < count)
        return ANSWER_CONTINUE;
    size_t size = (size_t)count * sizeof(gid_t);
    gid_t *groups = arena_alloc(&inquiry->arena, size);
    return getgroups(count, groups) < 0
               ? -errno
               : notice_write(notice, notice_value(notice, 'w'), groups, size) ?: count;
}
