#include "sandbox/supervisor/lookup.h"

#include <ctype.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/path.h"
#include "base/process.h"
#include "base/strings.h"

#define DELETED " (deleted)"

typedef struct {
    PendingSyscall *pending;
    Found *found;
    unsigned flags;
    int at;           /* the folder reached so far */
    const char *rest; /* of the path */
    unsigned links;
} Walk;

void found_close(Found *found)
{
    close_fd(&found->fd);
    close_fd(&found->folder);
}

static char *read_link(Arena *arena, int folder, const char *name)
{
    char text[PATH_MAX];
    ssize_t length = readlinkat(folder, name, text, sizeof text);
    return length < 0 ? NULL : arena_slice(arena, text, (size_t)length);
}

static char *path_of(PendingSyscall *pending, int fd)
{
    return read_link(&pending->arena, pending->supervisor->own_fds, path_name(fd_path(fd).text));
}

static bool is_in_proc(int fd, const struct stat *status)
{
    struct statfs system;
    return major(status->st_dev) == 0 && fstatfs(fd, &system) == 0 &&
           system.f_type == PROC_SUPER_MAGIC;
}

/* The plan's name for a file of /proc, or NULL where it is of another /proc than the tool's. */
static const char *proc_name(PendingSyscall *pending, const char *path, const struct stat *status)
{
    if (status->st_dev != pending->supervisor->proc_device || !path_within(path, "/proc"))
        return NULL;
    char *rest;
    if (!starts_with(path, "/proc/") || !isdigit((unsigned char)path[strlen("/proc/")]) ||
        !is_own_process(pending->supervisor, (pid_t)strtol(path + strlen("/proc/"), &rest, 10)))
        return path;
    if (starts_with(rest, "/task/"))
        rest = strchrnul(rest + strlen("/task/"), '/');
    return arena_format(&pending->arena, "/proc/self%s", rest);
}

int lookup_start(const PendingSyscall *pending, int folder)
{
    pid_t thread = pending->notification.thread;
    ProcPath path =
        folder == AT_FDCWD ? proc_path(thread, "cwd") : proc_path(thread, "fd/%d", folder);
    int fd = open(path.text, O_PATH | O_CLOEXEC);
    return fd >= 0 ? fd : errno == ENOENT ? -EBADF : errno == EACCES ? -EPERM : -errno;
}

static bool leads_to_grant(const Plan *plan, const Redirect *redirect, const char *path)
{
    for_each(grant, plan->grants)
        if (path_below(grant->path, redirect->from) && path_below(path, redirect->from) &&
            ((grant->rights != RIGHT_LIST && path_within(path, grant->path)) ||
             path_within(grant->path, path)))
            return true;
    return false;
}

/* By the text alone. A path that gets there in another way meets the host's folder, and is judged
 * as that. */
const char *lookup_redirect(PendingSyscall *pending, Lookup lookup)
{
    const Plan *plan = pending->plan;
    const char *path = lookup.path;
    if (plan->layout != LAYOUT_SHARED || !*path || lookup.resolve)
        return NULL;
    if (*path != '/' && plan->declared.has_private_tmp) {
        SCOPED_FD int start = lookup_start(pending, lookup.folder);
        path = path_join(&pending->arena, path_of(pending, start) ?: "", path);
    }
    for_each(redirect, plan->redirects)
        if (path_within(path, redirect->from) && !strstr(path, "/../") &&
            !leads_to_grant(plan, redirect, path))
            return arena_format(&pending->arena, "%s%s", redirect->to,
                                path + strlen(redirect->from));
    return NULL;
}

static int take_path(Walk *walk, const char *path)
{
    walk->rest = path;
    if (*path == '/')
        replace_fd(&walk->at, fcntl(walk->pending->supervisor->sandbox->root, F_DUPFD_CLOEXEC, 0));
    return walk->at < 0 ? -errno : 0;
}

/* Most paths have no symlink before their last name, and take one step to there. */
static int skip_to_last_name(Walk *walk)
{
    const char *start = walk->rest + strspn(walk->rest, "/");
    const char *last = start + strlen(start);
    while (last > start && last[-1] == '/')
        last--;
    while (last > start && last[-1] != '/')
        last--;
    if (last == start)
        return 0;
    const char *folders = arena_slice(&walk->pending->arena, start, (size_t)(last - start));
    int fd = open_without_links(walk->at, folders, O_PATH | O_DIRECTORY);
    if (fd < 0)
        return errno == ELOOP || errno == ENAMETOOLONG ? 0 : -errno;
    replace_fd(&walk->at, fd);
    walk->rest = last;
    return 0;
}

/* The whole of most paths has none either. */
static int skip_ahead(Walk *walk)
{
    const char *path = walk->rest + strspn(walk->rest, "/");
    int fd = walk->flags & LOOKUP_FILE ? open_without_links(walk->at, path, O_PATH) : -1;
    if (fd < 0)
        return skip_to_last_name(walk);
    replace_fd(&walk->at, fd);
    walk->rest = "";
    return 0;
}

static int enter_text(Walk *walk, const char *text)
{
    if (!text)
        return -ENOENT;
    return take_path(walk, arena_format(&walk->pending->arena, "%s%s", text, walk->rest))
               ?: skip_ahead(walk);
}

/* `self` would mean the supervisor, and the links under a process lead to files, not to texts. */
static int enter_proc_link(Walk *walk, const char *name, int link, const struct stat *status)
{
    PendingSyscall *pending = walk->pending;
    Arena *arena = &pending->arena;
    const char *path = path_of(pending, link) ?: "";
    ProcessStatus caller;
    if (equal(path, "/proc/self") || equal(path, "/proc/thread-self")) {
        if (!process_status(pending->notification.thread, &caller))
            return -ESRCH;
        bool is_inner = pending->plan->layout == LAYOUT_NAMESPACES;
        return enter_text(
            walk, arena_format(arena, equal(name, "self") ? "%d" : "%d/task/%d",
                               is_inner ? caller.inner_process : caller.process,
                               is_inner ? caller.inner_thread : pending->notification.thread));
    }
    if (equal(path_parent(arena, path), "/proc"))
        return enter_text(walk, read_link(arena, link, ""));
    if (!path_below(proc_name(pending, path, status) ?: "", "/proc/self")) {
        walk->found->path = path;
        walk->found->is_foreign = true;
        return -EACCES;
    }
    int target = openat(walk->at, name, O_PATH | O_CLOEXEC);
    if (target < 0)
        return -errno;
    replace_fd(&walk->at, target);
    walk->found->came_by_fd = !*walk->rest;
    return 0;
}

static bool has_use_for_links(const Plan *plan)
{
    for_each(file, plan->pinned_files)
        if (file->is_needed)
            return true;
    for_each(deny_rule, plan->deny_rules)
        if (deny_rule->pattern.glob && deny_rule->is_declared)
            return true;
    return false;
}

static int enter_link(Walk *walk, const char *name, int link, const struct stat *status)
{
    PendingSyscall *pending = walk->pending;
    if (++walk->links > MAX_SYMLINKS)
        return -ELOOP;
    if (is_in_proc(link, status))
        return enter_proc_link(walk, name, link, status);
    if (has_use_for_links(pending->plan))
        list_add(&pending->arena, &walk->found->links,
                 path_extend(&pending->arena, path_of(pending, link) ?: "", walk->rest));
    return enter_text(walk, read_link(&pending->arena, link, ""));
}

/* Returns 1 while there is more to walk. */
static int step(Walk *walk)
{
    Found *found = walk->found;
    found->ends_in_slash = *walk->rest == '/';
    walk->rest += strspn(walk->rest, "/");
    if (!*walk->rest) {
        found->fd = take_fd(&walk->at);
        return fstat(found->fd, &found->status) < 0 ? -errno : 0;
    }
    const char *name = arena_slice(&walk->pending->arena, walk->rest, strcspn(walk->rest, "/"));
    walk->rest += strlen(name);
    found->ends_in_slash = *walk->rest == '/';
    bool is_last = !walk->rest[strspn(walk->rest, "/")] && !equal(name, ".") && !equal(name, "..");
    bool follows = !is_last || (walk->flags & LOOKUP_FOLLOW) ||
                   (found->ends_in_slash && !(walk->flags & LOOKUP_NAME));

    SCOPED_FD int next = openat(walk->at, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if ((next < 0 && (errno != ENOENT || !is_last)) ||
        fstat(next < 0 ? walk->at : next, &found->status) < 0)
        return -errno;
    if (next >= 0 && S_ISLNK(found->status.st_mode) && follows)
        return enter_link(walk, name, next, &found->status) ?: 1;
    if (!is_last) {
        replace_fd(&walk->at, take_fd(&next));
        return 1;
    }
    found->fd = take_fd(&next);
    found->folder = take_fd(&walk->at);
    found->name = name;
    return 0;
}

static int open_by_rules(const Walk *walk, const char *path, uint64_t resolve, int flags)
{
    struct open_how how = {
        .flags = (unsigned)(flags | O_PATH | O_CLOEXEC),
        .resolve = resolve | RESOLVE_NO_MAGICLINKS,
    };
    int start = walk->at;
    if (*path == '/' && !(resolve & (RESOLVE_BENEATH | RESOLVE_IN_ROOT))) {
        start = walk->pending->supervisor->sandbox->root;
        how.resolve |= RESOLVE_IN_ROOT;
    }
    return (int)answer_from(syscall(SYS_openat2, start, path, &how, sizeof how));
}

/* openat2 has rules of its own for the walk, so the kernel does it, short of any link in /proc.
 * Where it finds nothing, the last name is free, or is a symlink whose text names the free one. */
static int resolve_by_kernel(Walk *walk, const Lookup *lookup)
{
    Arena *arena = &walk->pending->arena;
    const char *path = walk->rest;
    const char *name = "";
    int fd;
    while ((fd = open_by_rules(walk, path, lookup->resolve,
                               lookup->flags & LOOKUP_FOLLOW ? 0 : O_NOFOLLOW)) == -ENOENT) {
        const char *parent = path_parent(arena, path);
        fd = open_by_rules(walk, parent, lookup->resolve, O_DIRECTORY);
        const char *text = fd < 0 ? NULL : read_link(arena, fd, path_name(path));
        if (!text) {
            name = path_name(path);
            break;
        }
        close_fd(&fd);
        if (++walk->links > MAX_SYMLINKS)
            return -ELOOP;
        path = *text == '/' ? text : arena_format(arena, "%s/%s", parent, text);
    }
    if (fd < 0)
        return fd;
    replace_fd(&walk->at, fd);
    walk->rest = name;
    walk->flags = 0;
    return 0;
}

/* The kernel marks a name that has been removed, but a file can be given that very name too. */
static void trim_deleted(const PendingSyscall *pending, char *path, const struct stat *status)
{
    struct stat named;
    if (ends_with(path, DELETED) &&
        (fstatat(pending->supervisor->sandbox->root, path + 1, &named, AT_SYMLINK_NOFOLLOW) < 0 ||
         !same_file(&named, status)))
        path[strlen(path) - strlen(DELETED)] = '\0';
}

static int name_found(PendingSyscall *pending, Found *found)
{
    int held = found->fd >= 0 ? found->fd : found->folder;
    char *path = path_of(pending, held);
    if (!path)
        return -errno;
    found->is_nameless = *path != '/' || (starts_with(path, "/memfd:") && !found->status.st_nlink);
    trim_deleted(pending, path, &found->status);
    found->path = found->fd >= 0 ? path : path_join(&pending->arena, path, found->name);
    if (is_in_proc(held, &found->status)) {
        const char *own = proc_name(pending, found->path, &found->status);
        found->is_foreign = !own;
        found->path = own ?: found->path;
    }
    if (found->fd >= 0 && found->ends_in_slash && !S_ISDIR(found->status.st_mode))
        return -ENOTDIR;
    return found->is_foreign ? -EACCES : 0;
}

static int begin(Walk *walk, const Lookup *lookup)
{
    const char *redirected = lookup_redirect(walk->pending, *lookup);
    const char *path = redirected ?: lookup->path;
    walk->found->is_redirected = redirected;
    walk->rest = path;
    if (*path != '/' || (lookup->resolve & (RESOLVE_IN_ROOT | RESOLVE_BENEATH)))
        walk->at = lookup_start(walk->pending, lookup->folder);
    else if (take_path(walk, path))
        return -errno;
    if (walk->at < 0)
        return walk->at;
    return lookup->resolve ? resolve_by_kernel(walk, lookup) : skip_ahead(walk);
}

int lookup_path(PendingSyscall *pending, Lookup lookup, Found *found)
{
    *found = NOT_FOUND;
    if (!*lookup.path && !(lookup.flags & LOOKUP_EMPTY))
        return -ENOENT;
    Walk walk = {pending, found, lookup.flags, .at = -1};
    int progress = begin(&walk, &lookup) ?: 1;
    while (progress > 0)
        progress = step(&walk);
    close_fd(&walk.at);
    if (progress < 0)
        return progress;
    return name_found(pending, found) ?: notification_is_valid(&pending->notification) ? 0 : -ESRCH;
}
