#include "sandbox/setup/mounts.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/mount.h>

#include "base/path.h"
#include "policy/plan/decide.h"

bool bind_over(const char *from, const char *to)
{
    return mount(from, to, NULL, MS_BIND | MS_REC, NULL) == 0;
}

bool show_through(const HostFile *file)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED_FD int fd = file->fd;
    struct stat status;
    if (fstat(fd, &status) < 0 || !make_folders(path_parent(&arena, file->path), 0755))
        return false;
    bool is_made =
        (S_ISDIR(status.st_mode) ? mkdir(file->path, 0755) : mknod(file->path, 0644, 0)) == 0;
    return is_made ? bind_over(fd_path(fd).text, file->path) : errno == EEXIST;
}

bool cover_with(const HostFile *copy)
{
    SCOPED_FD int fd = copy->fd;
    return bind_over(fd_path(fd).text, copy->path) || errno == ENOENT;
}

static bool mount_empty(const char *path)
{
    return mount("reach", path, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") == 0;
}

static bool copy_pinned_files(Arena *arena, const Plan *plan, HostFiles *copies)
{
    for_each(file, plan->pinned_files) {
        struct stat status;
        if (stat(file->path, &status) < 0 || plan_decide(plan, file->path, RIGHT_WRITE).is_allowed)
            continue;
        const char *name = arena_format(arena, "%s/%zu", plan->private_root, copies->count);
        SCOPED_FD int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);
        if (fd < 0 || !write_all(fd, file->content.data, file->content.size) ||
            fchmod(fd, (status.st_mode & ACCESSPERMS) | S_IRGRP | S_IROTH) < 0)
            return false;
        list_add(arena, copies, (HostFile){file->path, open(name, O_PATH | O_CLOEXEC)});
    }
    return true;
}

static bool leave_only_grants(const Plan *plan, const char *folder, const char *blank)
{
    SCOPED(arena_free) Arena arena = {0};
    HostFiles granted = {0};
    for_each(grant, plan->grants) {
        int fd = path_below(grant->path, folder) ? open(grant->path, O_PATH | O_CLOEXEC) : -1;
        if (fd >= 0)
            list_add(&arena, &granted, (HostFile){grant->path, fd});
    }
    bool is_done = granted.count ? mount_empty(folder) : bind_over(blank, folder);
    for_each(file, granted)
        is_done = is_done && show_through(file);
    return is_done;
}

/* No Landlock rule could name the folder of a process that has yet to start, so it grants all of
 * /proc. The covers have no mode, and so refuse a tool without capabilities. */
static bool cover_proc(const Plan *plan)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *blank_file = path_join(&arena, plan->private_root, "file");
    const char *blank_folder = path_join(&arena, plan->private_root, "folder");
    SCOPED_FOLDER DIR *listing = open_folder(AT_FDCWD, "/proc");
    if (!listing || mknod(blank_file, 0, 0) < 0 || mkdir(blank_folder, 0) < 0)
        return false;
    for (const struct dirent *entry; (errno = 0, entry = next_entry(listing));) {
        const char *path = path_join(&arena, "/proc", entry->d_name);
        if (entry->d_type == DT_LNK || isdigit((unsigned char)*entry->d_name) ||
            plan_decide(plan, path, RIGHT_READ).is_allowed)
            continue;
        if (!(entry->d_type == DT_DIR ? leave_only_grants(plan, path, blank_folder)
                                      : bind_over(blank_file, path)))
            return false;
    }
    return !errno;
}

/* They have a tmpfs of their own, which the private one then covers. */
bool mounts_cover_host(Arena *arena, const Plan *plan, bool covers_proc, HostFiles *copies)
{
    return mount_empty(plan->private_root) && copy_pinned_files(arena, plan, copies) &&
           (!covers_proc || cover_proc(plan));
}
