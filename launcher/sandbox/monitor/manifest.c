#include "sandbox/monitor/manifest.h"

#include <fcntl.h>

#include "base/path.h"
#include "base/strings.h"
#include "sandbox/monitor/planner.h"

/* In a folder with the sticky bit, only an entry's owner can replace it. */
static bool is_changeable(const MonitorSettings *settings, const struct stat *status)
{
    bool is_shared = status->st_mode & (status->st_gid ? S_IWGRP | S_IWOTH : S_IWOTH);
    bool is_sticky = S_ISDIR(status->st_mode) && (status->st_mode & S_ISVTX);
    return status->st_uid == settings->server_uid || status->st_uid == settings->tool_uid ||
           (is_shared && !is_sticky && !S_ISLNK(status->st_mode));
}

/* Returns the path, or a folder above it, that the server or a tool could change; or NULL. */
static const char *changeable_part(const MonitorSettings *settings, Arena *arena, const char *path)
{
    struct stat status;
    if (lstat(path, &status) == 0 && is_changeable(settings, &status))
        return path;
    return path[1] ? changeable_part(settings, arena, path_parent(arena, path)) : NULL;
}

static const char *weak_spot_of(const Monitor *monitor, Arena *arena, Resolved file)
{
    const char *part = changeable_part(monitor_settings(monitor), arena, file.path);
    for_each(link, file.links)
        part = part ?: changeable_part(monitor_settings(monitor), arena, *link);
    return part;
}

/* Without the list, a secret's file has to be one that the server can read. */
static void list_secret_files(Monitor *monitor)
{
    SCOPED(message_free) Message reply = {0};
    if (planner_ask(monitor, LIST_SECRET_FILES, (Bytes){0}, &reply, &(Error){0}))
        for_each(path, reply.texts)
            list_add(&monitor->arena, &monitor->secret_files,
                     arena_copy(&monitor->arena, *path ?: ""));
}

/* Takes the text only if the file has it, so a server can choose between manifests of root's, and
 * write none. */
bool handle_reload(Monitor *monitor, Message *request, Message *reply)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *path = message_text(&monitor->configuration, SETTING_MANIFEST) ?: "/";
    SCOPED_FD int offered = message_take_fd(request, 0);
    Bytes theirs;
    Bytes own;
    const char *weak_spot = weak_spot_of(monitor, &arena, path_resolve(&arena, path));
    if (fcntl(offered, F_GET_SEALS) < 0 ||
        !read_to_end(&arena, offered, MOST_MESSAGE_BYTES, &theirs) ||
        !read_file(&arena, path, MOST_MESSAGE_BYTES, &own) || own.size != theirs.size ||
        memcmp(own.data, theirs.data, own.size) != 0)
        return fail(&reply->error, REASON_MANIFEST_INVALID,
                    "%s changed while it was being loaded; load it again", path);
    replace_fd(&monitor->manifest, sealed_file(own.data, own.size));
    /* It stays, since the server could have made a file that now looks like root's. */
    if (weak_spot && !monitor->weak_spot)
        monitor->weak_spot = arena_copy(&monitor->arena, weak_spot);
    monitor->manifest_folder = path_real(&monitor->arena, path_parent(&arena, path));
    monitor->secret_files = (Strings){0};
    if (request->number)
        list_secret_files(monitor);
    return true;
}

/* Only a file that root's manifest names, by a way that the server cannot have changed. So a secret
 * can stay root's alone. */
bool handle_open_secret(Monitor *monitor, Message *request, Message *reply)
{
    const char *path = message_text(request, 0);
    Resolved file = path_resolve(&reply->arena, path);
    errno = file.error ?: EACCES;
    if (strings_contain(monitor->secret_files, path) && !file.error &&
        S_ISREG(file.status.st_mode) && !weak_spot_of(monitor, &reply->arena, file))
        message_add_fd(reply, open_without_links(AT_FDCWD, file.path, O_RDONLY | O_NONBLOCK));
    reply->number = reply->fd_count ? 0 : errno;
    return true;
}
