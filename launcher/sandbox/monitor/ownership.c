#include "sandbox/monitor/ownership.h"

#include <sys/xattr.h>

static bool has_group(const UserIds *user, gid_t group)
{
    bool has = user->gid == group;
    for (unsigned i = 0; i < user->group_count; i++)
        has |= user->groups[i] == group;
    return has;
}

/* Under an ACL, the group's bits are the most that anybody has. In a folder with the sticky bit,
 * only an entry's owner can replace it. */
static bool is_changeable(const MonitorSettings *settings, const char *path)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return false;
    if (status.st_uid == settings->server.uid || status.st_uid == settings->tools.uid)
        return true;
    if (S_ISLNK(status.st_mode) || (S_ISDIR(status.st_mode) && (status.st_mode & S_ISVTX)))
        return false;
    return (status.st_mode & S_IWOTH) ||
           ((status.st_mode & S_IWGRP) &&
            (has_group(&settings->server, status.st_gid) ||
             has_group(&settings->tools, status.st_gid) ||
             lgetxattr(path, "system.posix_acl_access", NULL, 0) >= 0));
}

static const char *changeable_part(const MonitorSettings *settings, Arena *arena, const char *path)
{
    if (is_changeable(settings, path))
        return path;
    return path[1] ? changeable_part(settings, arena, path_parent(arena, path)) : NULL;
}

const char *weak_link_to(const MonitorSettings *settings, Arena *arena, Resolved file)
{
    const char *part = NULL;
    for_each(link, file.links)
        part = part ?: changeable_part(settings, arena, *link);
    return part;
}

const char *weak_spot_on_way(const MonitorSettings *settings, Arena *arena, Resolved file)
{
    return changeable_part(settings, arena, path_parent(arena, file.path))
               ?: weak_link_to(settings, arena, file);
}

const char *weak_spot_of(const MonitorSettings *settings, Arena *arena, const char *path)
{
    Resolved file = path_resolve(arena, path);
    return is_changeable(settings, file.path) ? file.path : weak_spot_on_way(settings, arena, file);
}
