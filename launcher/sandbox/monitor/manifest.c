#include "sandbox/monitor/manifest.h"

#include <fcntl.h>

#include "base/path.h"
#include "base/strings.h"
#include "sandbox/monitor/ownership.h"
#include "sandbox/monitor/planner.h"

/* Without the list, a secret's file has to be one that the server can read. */
static void list_secret_files(Monitor *monitor)
{
    SCOPED(message_free) Message reply = {0};
    if (planner_ask(monitor, LIST_SECRET_FILES, (Bytes){0}, &reply, &(Error){0}))
        for_each(path, reply.texts)
            list_add(&monitor->arena, &monitor->secret_files,
                     arena_copy(&monitor->arena, *path ?: ""));
}

/* An earlier text means nothing in another folder. */
static void keep_copy(Monitor *monitor, int copy, const char *folder)
{
    size_t room = equal(folder, monitor->manifest_folder ?: "") ? KEPT_MANIFESTS - 1 : 0;
    while (monitor->manifest_count > room ||
           monitor->manifest_count > monitor_serving_manifests(monitor))
        close_fd(&monitor->manifests[--monitor->manifest_count]);
    memmove(monitor->manifests + 1, monitor->manifests, monitor->manifest_count++ * sizeof copy);
    monitor->manifests[0] = copy;
    monitor->manifest_folder = folder;
    monitor->reloaded_us = monotonic_us();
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
    const char *weak_spot = weak_spot_of(monitor_settings(monitor), &arena, path);
    if (fcntl(offered, F_GET_SEALS) < 0 ||
        !read_to_end(&arena, offered, MOST_MESSAGE_BYTES, &theirs) ||
        !read_file(&arena, path, MOST_MESSAGE_BYTES, &own) || own.size != theirs.size ||
        memcmp(own.data, theirs.data, own.size) != 0)
        return fail(&reply->error, REASON_MANIFEST_INVALID,
                    "%s changed while it was being loaded; load it again", path);
    int copy = sealed_file(own.data, own.size);
    if (copy < 0)
        return fail(&reply->error, REASON_PROTECTION_UNAVAILABLE,
                    "the monitor cannot keep a copy of %s: %m; raise the sidecar's limits", path);
    keep_copy(monitor, copy, path_real(&monitor->arena, path_parent(&arena, path)));
    /* It stays, since the server could have made a file that now looks like root's. */
    if (weak_spot && !monitor->weak_spot)
        monitor->weak_spot = arena_copy(&monitor->arena, weak_spot);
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
    if (!monitor->weak_spot && !strings_contain(monitor->secret_files, path))
        return fail(&reply->error, REASON_SECRET_UNAVAILABLE,
                    "the monitor's manifest does not name it, as after a reload; call again");
    const char *weak_spot =
        monitor->weak_spot ?: weak_spot_on_way(monitor_settings(monitor), &reply->arena, file);
    if (weak_spot)
        return fail(&reply->error, REASON_SECRET_UNAVAILABLE,
                    "the sidecar's own users could change %s; give that to root alone, or let the "
                    "user reach read the secret",
                    weak_spot);
    errno = file.error ?: EINVAL;
    if (!file.error && S_ISREG(file.status.st_mode))
        message_add_fd(reply, open_without_links(AT_FDCWD, file.path, O_RDONLY | O_NONBLOCK));
    reply->number = reply->fd_count ? 0 : errno;
    return true;
}
