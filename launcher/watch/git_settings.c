#include "watch/git_settings.h"

#include <fcntl.h>

#include "base/path.h"
#include "base/text.h"
#include "plan/git_config.h"
#include "watch/judge.h"

#define LARGEST_CONFIG (256 * KIB)

static bool find_file(Inquiry *inquiry, bool is_second, const char *name, Found *found)
{
    Lookup lookup;
    return read_lookup(inquiry, is_second, LOOKUP_NAME, &lookup) == 0 &&
           equal(path_name(lookup.path), name) && lookup_path(inquiry, lookup, found) == 0 &&
           found->fd >= 0 && found->folder >= 0 && S_ISREG(found->status.st_mode);
}

static bool is_fenced_only_for_git(const Plan *plan, const char *path)
{
    for_each(fence, plan->fences)
        if (!fence->is_for_git && pattern_matches(&fence->pattern, path))
            return false;
    return plan_fence_at(plan, path, RIGHT_NAME);
}

static bool read_found(Arena *arena, const Found *found, Bytes *text)
{
    return read_file(arena, fd_path(found->fd).text, LARGEST_CONFIG, text);
}

/* With a copy of the bytes that were judged, since the tool may still have its own file open. */
static long replace(const Found *lock, const Found *config, const char *draft, Bytes text)
{
    SCOPED_FD int fd = openat(config->folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;
    if (!write_all(fd, text.data, text.size) ||
        fchmod(fd, config->status.st_mode & ACCESSPERMS) < 0 ||
        renameat(config->folder, draft, config->folder, config->name) < 0) {
        long fault = -errno;
        unlinkat(config->folder, draft, 0);
        return fault;
    }
    unlinkat(lock->folder, lock->name, 0);
    return 0;
}

bool serve_git_settings(Inquiry *inquiry, long *answer)
{
    const Plan *plan = inquiry->plan;
    Arena *arena = &inquiry->arena;
    SCOPED(found_close) Found lock = NOT_FOUND;
    SCOPED(found_close) Found config = NOT_FOUND;
    if (!plan->vets_git_settings || notice_flags(&inquiry->notice) ||
        !find_file(inquiry, false, "config.lock", &lock) ||
        !find_file(inquiry, true, "config", &config) || !are_one_file(lock.folder, config.folder))
        return false;

    const char *draft = arena_format(arena, GIT_DRAFT ".%.16s", digest_random().hex);
    const char *folder = path_parent(arena, config.path);
    Bytes before;
    Bytes after;
    if (!weigh(inquiry, &lock, RIGHT_READ | RIGHT_NAME).is_allowed ||
        !is_fenced_only_for_git(plan, config.path) ||
        !plan_fence_at(plan, path_join(arena, folder, draft), RIGHT_WRITE) ||
        !read_found(arena, &config, &before) || !read_found(arena, &lock, &after) ||
        !git_config_change_is_harmless(arena, before, after))
        return false;
    *answer = judge(inquiry, &lock, RIGHT_NAME) == RULING_REFUSED
                  ? -EACCES
                  : replace(&lock, &config, draft, after);
    return true;
}
