#include "sandbox/setup/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/path.h"
#include "policy/plan/decide.h"

/* Makes the missing folders down to `path`, as the tool's own. */
static bool make_owned(const Plan *plan, const char *path)
{
    SCOPED(arena_free) Arena arena = {0};
    if (access(path, F_OK) == 0)
        return true;
    return make_owned(plan, path_parent(&arena, path)) && mkdir(path, S_IRWXU) == 0 &&
           (!plan->account.name || chown(path, plan->account.uid, plan->account.gid) == 0);
}

static bool put_file(const Plan *plan, const PinnedFile *file)
{
    SCOPED(arena_free) Arena arena = {0};
    if (!make_owned(plan, path_parent(&arena, file->path)))
        return false;
    if (file->is_link)
        return symlink(file->content.data, file->path) == 0;
    SCOPED_FD int fd = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return fd >= 0 && write_all(fd, file->content.data, file->content.size) &&
           (!plan->account.name || fchown(fd, plan->account.uid, plan->account.gid) == 0);
}

static bool make_all(const Plan *plan)
{
    /* In a shared folder, only a name that was free is safe to use. */
    if (plan->layout == LAYOUT_SHARED &&
        (mkdir(plan->private_root, S_IRWXU) < 0 ||
         (plan->account.name && chmod(plan->private_root, S_IRWXU | S_IXGRP | S_IXOTH) < 0)))
        return false;
    for_each(grant, plan->grants)
        if (grant->origin == ORIGIN_PRIVATE && !make_owned(plan, grant->path))
            return false;
    for_each(file, plan->home_files)
        if (!put_file(plan, file))
            return false;
    return !plan->enters_cwd || !plan_private_grant(plan, plan->cwd) || make_owned(plan, plan->cwd);
}

bool scratch_make(const Plan *plan, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    mode_t mask = umask(0);
    bool is_made = make_all(plan);
    umask(mask);
    return is_made || fail(error, REASON_PROTECTION_UNAVAILABLE,
                           "scratch: cannot make a folder in %s: %m; set $TMPDIR to a folder that "
                           "this user may write",
                           path_parent(&arena, plan->private_root));
}

bool scratch_is_full(const Plan *plan, int folder)
{
    struct statfs system;
    return plan->layout == LAYOUT_NAMESPACES && plan->limits.scratch.value &&
           fstatfs(folder, &system) == 0 && (!system.f_bfree || !system.f_ffree);
}
