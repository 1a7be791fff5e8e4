#include "sandbox/supervisor/git_settings.h"

#include <fcntl.h>

#include "base/path.h"
#include "base/strings.h"
#include "policy/plan/git_config.h"
#include "sandbox/supervisor/judge.h"

#define LARGEST_CONFIG (256 * KIB)

static bool find_file(PendingSyscall *pending, bool is_second, const char *name, Found *found)
{
    Lookup lookup;
    return read_lookup(pending, is_second, LOOKUP_NAME, &lookup) == 0 &&
           equal(path_name(lookup.path), name) && lookup_path(pending, lookup, found) == 0 &&
           found->fd >= 0 && found->folder >= 0 && S_ISREG(found->status.st_mode);
}

static bool is_denied_only_for_git(const Plan *plan, const char *path)
{
    for_each(deny_rule, plan->deny_rules)
        if (!deny_rule->is_for_git && pattern_matches(&deny_rule->pattern, path))
            return false;
    return plan_deny_at(plan, path, RIGHT_NAME);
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

bool serve_git_settings(PendingSyscall *pending, long *answer)
{
    const Plan *plan = pending->plan;
    Arena *arena = &pending->arena;
    SCOPED(found_close) Found lock = NOT_FOUND;
    SCOPED(found_close) Found config = NOT_FOUND;
    if (!plan->vets_git_settings || notification_flags(&pending->notification) ||
        !find_file(pending, false, "config.lock", &lock) ||
        !find_file(pending, true, "config", &config) || !are_one_file(lock.folder, config.folder))
        return false;

    const char *draft = arena_format(arena, GIT_DRAFT ".%08x%08x", arc4random(), arc4random());
    const char *folder = path_parent(arena, config.path);
    Bytes before;
    Bytes after;
    if (!weigh(pending, &lock, RIGHT_READ | RIGHT_NAME).is_allowed ||
        !is_denied_only_for_git(plan, config.path) ||
        !plan_deny_at(plan, path_join(arena, folder, draft), RIGHT_WRITE) ||
        !read_found(arena, &config, &before) || !read_found(arena, &lock, &after) ||
        !git_config_change_is_harmless(arena, before, after))
        return false;
    *answer = judge(pending, &lock, RIGHT_NAME) == RULING_REFUSED
                  ? -EACCES
                  : replace(&lock, &config, draft, after);
    return true;
}
