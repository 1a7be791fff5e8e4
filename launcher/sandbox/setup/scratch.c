#include "sandbox/setup/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/path.h"
#include "policy/plan/decide.h"

enum {
    LOCK_TRIES = 200,
    LOCK_PAUSE_US = 5000,
};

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

static int open_locked(const char *path)
{
    SCOPED_FD int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) == 0 ? take_fd(&folder) : -1;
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
int scratch_make_root(const Plan *plan, Error *error)
{
    const Account *account = &plan->account;
    mode_t mask = umask(0);
    SCOPED_FD int root =
        mkdir(plan->private_root, S_IRWXU) == 0 ? open_locked(plan->private_root) : -1;
    umask(mask);
    struct stat status;
    bool is_made = root >= 0 && fstat(root, &status) == 0 && status.st_nlink &&
                   status.st_uid == geteuid() &&
                   (!account->name || fchown(root, account->uid, account->gid) == 0);
    return is_made || cannot_make(plan, error) ? take_fd(&root) : -1;
}

bool scratch_remove(const char *path)
{
    SCOPED_FD int root = -1;
    for (int tries = 0; (root = open_locked(path)) < 0 && errno == EWOULDBLOCK; tries++) {
        if (tries == LOCK_TRIES)
            return false;
        usleep(LOCK_PAUSE_US);
    }
    return (root < 0 && errno == ENOENT) || remove_tree(path);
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
