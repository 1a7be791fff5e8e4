#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

bool path_within(const char *path, const char *folder)
{
    size_t same = 0; /* most pairs differ within a few bytes, sooner than a library call returns */
    while (folder[same] && folder[same] == path[same])
        same++;
    return !folder[same] && (same == 1 || path[same] == '\0' || path[same] == '/');
}

bool path_below(const char *path, const char *folder)
{
    return path_within(path, folder) && strcmp(path, folder) != 0;
}

const char *path_join(Arena *arena, const char *folder, const char *path)
{
    if (*path == '/')
        return path;
    while (strncmp(path, "./", 2) == 0)
        path += 1 + strspn(path + 1, "/");
    char *joined = arena_alloc(arena, strlen(folder) + strlen(path) + 2);
    char *end = stpcpy(joined, strcmp(folder, "/") == 0 ? "" : folder);
    *end++ = '/';
    memcpy(end, path, strlen(path) + 1);
    return joined;
}

const char *path_absolute(Arena *arena, const char *path)
{
    return path ? path_join(arena, path_resolve(arena, "/proc/self/cwd").path, path) : NULL;
}

const char *path_extend(Arena *arena, const char *start, const char *rest)
{
    char *names = arena_copy(arena, rest);
    char *path = arena_alloc(arena, strlen(start) + strlen(rest) + 2);
    char *end = stpcpy(path, start);
    for (const char *name; (name = strsep(&names, "/"));)
        if (*name && strcmp(name, ".") != 0)
            end = stpcpy(stpcpy(end, "/"), name);
    return path;
}

const char *path_parent(Arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : arena_slice(arena, path, (size_t)(slash - path));
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static void drop_last_name(char *path)
{
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
}

/* Replaces the symlink at the end of `done` by its text, and returns what is then left to walk. */
static const char *enter_link(Arena *arena, Resolved *resolved, char *done, const char *rest)
{
    char target[PATH_MAX];
    ssize_t length = readlink(done, target, sizeof target);
    if (length <= 0 || resolved->links.count == MAX_SYMLINKS) {
        resolved->error = length < 0 ? errno : ELOOP;
        return rest;
    }
    list_add(arena, &resolved->links, arena_copy(arena, done));
    list_add(arena, &resolved->spellings, path_extend(arena, done, rest));
    drop_last_name(done);
    if (*target == '/')
        *done = '\0';
    return arena_format(arena, "%.*s%s", (int)length, target, rest);
}

Resolved path_resolve(Arena *arena, const char *path)
{
    return path_resolve_in(arena, "/", path);
}

Resolved path_resolve_in(Arena *arena, const char *folder, const char *path)
{
    Resolved resolved = {0};
    char done[PATH_MAX] = "";
    if (folder[1])
        memcpy(done, folder, strnlen(folder, sizeof done - 1));
    bool status_is_current = false;
    for (const char *rest = path; *(rest += strspn(rest, "/"));) {
        const char *name = rest;
        size_t length = strcspn(rest, "/");
        size_t used = strlen(done);
        rest += length;
        if (length <= 2 && strncmp(name, "..", length) == 0) {
            if (length == 2)
                drop_last_name(done);
            status_is_current = false;
            continue;
        }
        if (used + length + 2 > sizeof done)
            return (Resolved){.path = path, .error = ENAMETOOLONG};
        done[used] = '/';
        *(char *)mempcpy(done + used + 1, name, length) = '\0';
        if (!resolved.error && lstat(done, &resolved.status) < 0)
            resolved.error = errno;
        status_is_current = !resolved.error && !S_ISLNK(resolved.status.st_mode);
        if (!resolved.error && !status_is_current)
            rest = enter_link(arena, &resolved, done, rest);
    }
    resolved.path = arena_copy(arena, *done ? done : "/");
    if (!resolved.error && !status_is_current && lstat(resolved.path, &resolved.status) < 0)
        resolved.error = errno;
    return resolved;
}

Resolved path_resolve_name(Arena *arena, const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    path = arena_slice(arena, path, length);
    Resolved file = path_resolve(arena, path_parent(arena, path));
    file.path = path_join(arena, file.path, path_name(path));
    for_each(spelling, file.spellings)
        *spelling = path_join(arena, *spelling, path_name(path));
    file.error = lstat(file.path, &file.status) < 0 ? errno : 0;
    return file;
}

const char *path_real(Arena *arena, const char *path)
{
    return path_resolve(arena, path_absolute(arena, path)).path;
}

int open_without_links(int folder, const char *path, int flags)
{
    struct open_how how = {.flags = (unsigned)(flags | O_CLOEXEC), .resolve = RESOLVE_NO_SYMLINKS};
    return (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
}

const char *home_folder(void)
{
    const char *home = getenv("HOME");
    return home && *home == '/' ? home : NULL;
}

bool path_holds_home(Arena *arena, const char *folder)
{
    const char *home = home_folder();
    return fnmatch("/?(root|home|home/*)", folder, FNM_PATHNAME | FNM_EXTMATCH) == 0 ||
           (home && path_within(path_resolve(arena, home).path, folder));
}

bool are_one_file(int a, int b)
{
    struct stat of_a;
    struct stat of_b;
    return fstat(a, &of_a) == 0 && fstat(b, &of_b) == 0 && same_file(&of_a, &of_b);
}
