#include "sandbox/setup/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/path.h"
#include "policy/plan/decide.h"

static bool make_private(const char *path)
{
    return access(path, F_OK) == 0 || make_folders(path, S_IRWXU);
}

static bool put_file(const PinnedFile *file)
{
    SCOPED(arena_free) Arena arena = {0};
    if (!make_private(path_parent(&arena, file->path)))
        return false;
    if (file->is_link)
        return symlink(file->content.data, file->path) == 0;
    SCOPED_FD int fd = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return fd >= 0 && write_all(fd, file->content.data, file->content.size);
}

static bool make_all(const Plan *plan)
{
    for_each(grant, plan->grants)
        if (grant->origin == ORIGIN_PRIVATE && !make_private(grant->path))
            return false;
    for_each(file, plan->home_files)
        if (!put_file(file))
            return false;
    return !plan->enters_cwd || !plan_private_grant(plan, plan->cwd) || make_private(plan->cwd);
}

static bool cannot_make(const Plan *plan, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    return fail(error, REASON_PROTECTION_UNAVAILABLE,
                "scratch: cannot make a folder in %s: %m; set $TMPDIR to a folder that this user "
                "may write",
                path_parent(&arena, plan->private_root));
}

/* In a shared folder, only a name that was free is safe to use. */
bool scratch_make_root(const Plan *plan, Error *error)
{
    const Account *account = &plan->account;
    mode_t mask = umask(0);
    bool is_made = mkdir(plan->private_root, S_IRWXU) == 0 &&
                   (!account->name || lchown(plan->private_root, account->uid, account->gid) == 0);
    umask(mask);
    return is_made || cannot_make(plan, error);
}

bool scratch_make(const Plan *plan, Error *error)
{
    mode_t mask = umask(0);
    bool is_made = make_all(plan);
    umask(mask);
    return is_made || cannot_make(plan, error);
}

bool scratch_is_full(const Plan *plan, int folder)
{
    struct statfs system;
    return plan->layout == LAYOUT_NAMESPACES && plan->limits.scratch.value &&
           fstatfs(folder, &system) == 0 && (!system.f_bfree || !system.f_ffree);
}
