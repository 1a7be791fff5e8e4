#include "sandbox/monitor/requests.h"

#include "base/path.h"
#include "base/strings.h"
#include "sandbox/ebpf/slots.h"
#include "sandbox/host/privileges.h"
#include "sandbox/host/side_files.h"
#include "sandbox/setup/guard.h"
#include "sandbox/setup/scratch.h"

static bool still_there(const char *what, Message *reply)
{
    return fail(&reply->error, REASON_PROTECTION_UNAVAILABLE,
                "cannot remove %s: %m; the next call tries again", what);
}

/* Of a cgroup that is not beneath its own, a sidecar's monitor removes only an empty one. */
static bool remove_abandoned(const Monitor *monitor, const Cgroup *own, const char *path)
{
    if (!starts_with(path_name(path), "reach-") ||
        !is_reach_id(path_name(path) + strlen("reach-")) || !cgroup_exists(path))
        return true;
    if (monitor_trusts(monitor) || equal(path, own->path ?: ""))
        return cgroup_remove_abandoned(path);
    rmdir(path);
    return true;
}

/* A slot is freed only once its cgroup has gone, and with that each process that it held. */
bool handle_clear_away(Monitor *monitor, Message *request, Message *reply)
{
    const char *id = message_text(request, 0);
    Cgroup cgroup = cgroup_named(&monitor->cgroups, &reply->arena, id);
    if (request->kind == MESSAGE_CLEAR_ABANDONED) {
        const char *path = message_text(request, 1) ?: "";
        if (!remove_abandoned(monitor, &cgroup, path))
            return still_there(path, reply);
        Backlog backlog = slots_backlog(id);
        reply->unrecorded.refusals = backlog.refusals;
        reply->unrecorded.accesses = backlog.accesses;
        return true;
    }
    struct stat status;
    bool is_bound = request->number && cgroup.path && stat(cgroup.path, &status) == 0;
    if (!cgroup_remove(&cgroup))
        return still_there(cgroup.path, reply);
    if (is_bound)
        slots_forget(status.st_ino);
    return true;
}

const char *scratch_root_of(Arena *arena, const char *id)
{
    const char *temporary = getenv("TMPDIR");
    return arena_format(arena, "%s/reach-%s",
                        path_real(arena, temporary && *temporary == '/' ? temporary : "/tmp"),
                        reach_id_tail(id));
}

/* Only what has a call's kind of name is ever removed. */
bool handle_remove_scratch(Monitor *monitor, Message *request, Message *reply)
{
    const char *own = scratch_root_of(&reply->arena, message_text(request, 0));
    const char *path = message_text(request, 1) ?: "";
    bool is_allowed =
        monitor_trusts(monitor) ? equal(path_name(path), path_name(own)) : equal(path, own);
    return !is_allowed || scratch_remove(path) || still_there(path, reply);
}

/* Its path is the configuration's, and it goes once. */
bool handle_remove_socket(Monitor *monitor, Message *request, Message *reply)
{
    (void)request, (void)reply;
    const char *path = message_text(&monitor->configuration, SETTING_SOCKET);
    if (path && !monitor->has_removed_socket)
        unlink(path);
    monitor->has_removed_socket = true;
    return true;
}

/* It tells a file's name, size and times, which Reach does not keep secret, and opens nothing. */
bool handle_resolve(Monitor *monitor, Message *request, Message *reply)
{
    (void)monitor;
    Arena *arena = &reply->arena;
    const char *path = message_text(request, 0);
    Resolved file = request->number ? path_resolve(arena, path) : path_resolve_name(arena, path);
    for_each(link, file.links)
        if (path_within(*link, "/proc"))
            return fail(&reply->error, REASON_USAGE, "%s leads to another process's files", path);
    list_add(arena, &reply->texts, file.path);
    for_each(link, file.links)
        list_add(arena, &reply->texts, *link);
    for_each(spelling, file.spellings)
        list_add(arena, &reply->texts, *spelling);
    reply->number = file.error;
    reply->resolved.status = file.status;
    reply->resolved.link_count = file.links.count;
    return true;
}

/* They are empty, and only ever what SQLite itself would make and remove. */
bool handle_side_files(Monitor *monitor, Message *request, Message *reply)
{
    (void)monitor;
    if (request->kind == MESSAGE_REMOVE_SIDE_FILES)
        side_files_remove(message_text(request, 0));
    else if (!side_file_make(message_text(request, 0)))
        reply->number = errno;
    return true;
}

/* Only one that the kernel has lent to a call beneath this monitor. */
bool handle_spare_ring(Monitor *monitor, Message *request, Message *reply)
{
    Cgroup cgroup = cgroup_named(&monitor->cgroups, &reply->arena, message_text(request, 0));
    struct stat status;
    if (cgroup.path && stat(cgroup.path, &status) == 0)
        message_add_fd(reply, slots_spare_ring(status.st_ino));
    return true;
}

/* A launcher that only checks a call may be acting as its state's owner, who is not the tool's
 * user.
 */
void become_guard(const Monitor *monitor, const Message *request, int socket)
{
    Account account = {0};
    if (!monitor_trusts(monitor))
        account = monitor_tools_user(monitor_settings(monitor));
    else if (seteuid(getuid()) == 0 && setegid(getgid()) == 0 && request->number &&
             privileges_include(CAP_SETUID))
        account = monitor_tools_user(&request->settings);
    guard_exec(&account, socket, -1);
}
