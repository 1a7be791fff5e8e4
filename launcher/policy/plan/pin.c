/* `sha256`: the bytes that are checked are the bytes that run. A binary is run from the descriptor
 * that was hashed: its own file where nobody can write that unseen, or else a sealed copy. An
 * interpreter opens its script by name, so the broker serves it the very bytes that were hashed. */
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "policy/plan/executable.h"
#include "policy/plan/manifest_paths.h"
#include "policy/plan/planner.h"

#define LARGEST_SCRIPT (64 * MIB)

static bool pin_script(Planner *planner, int fd, const char *path, Digest *digest)
{
    Plan *plan = planner->plan;
    Bytes content;
    if (!read_to_end(planner->arena, fd, LARGEST_SCRIPT, &content))
        return false;
    SCOPED_FD int copy = sealed_file(content.data, content.size);
    if (copy < 0)
        return false;
    *digest = digest_of(content.data, content.size);
    list_add(planner->arena, &plan->pinned_files, (PinnedFile){path, content, true});

    Executable script = executable_start(planner->arena, copy);
    planner->program_needs = script;
    Strings argv = {0};
    list_add(planner->arena, &argv, script.interpreter ?: "");
    if (script.argument)
        list_add(planner->arena, &argv, script.argument);
    list_add(planner->arena, &argv, path);
    for (size_t i = 1; i < plan->argv.count; i++)
        list_add(planner->arena, &argv, plan->argv.items[i]);
    plan->argv = argv;
    plan->executable = argv.items[0];
    return true;
}

/* The kernel gives a read lease only while nobody has the file open or mapped for writing, and a
 * later writer breaks it. From the exec on, the kernel refuses writers by itself. Nobody is to be
 * told of a break, and until that is set, the signal is one that does nothing. */
static bool take_lease(int fd)
{
    return fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) == 0 &&
           fcntl(fd, F_SETOWN, 0) == 0;
}

/* On these a mapping can outlive the descriptor that a lease, or an exec, would notice. */
static bool is_stacked(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) < 0 || system.f_type == OVERLAYFS_SUPER_MAGIC ||
           system.f_type == FUSE_SUPER_MAGIC;
}

/* A ctime proves nothing, since a write through a shared mapping need not move it. */
static bool can_run_in_place(Planner *planner, int fd, const struct stat *status)
{
    planner->plan->pin_is_leased = take_lease(fd);
    if (planner->plan->pin_is_leased)
        return !is_stacked(fd) || !write_grant_over(planner, planner->plan->program_file, NULL);
    return errno == EACCES && status->st_uid == 0 && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

static int sealed_copy(int fd, size_t size)
{
    void *content = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
    if (content == MAP_FAILED)
        return -1;
    int copy = sealed_file(content, size);
    if (content)
        munmap(content, size);
    return copy;
}

static bool pin_binary(Planner *planner, int *fd, Digest *digest)
{
    struct stat status;
    if (fstat(*fd, &status) < 0)
        return false;
    if (!can_run_in_place(planner, *fd, &status)) {
        planner->plan->pin_is_leased = false;
        replace_fd(fd, sealed_copy(*fd, (size_t)status.st_size));
    }
    if (*fd < 0 || fstat(*fd, &status) < 0 || !digest_of_file(*fd, digest))
        return false;
    planner->plan->pinned_at = status.st_ctim;
    planner->plan->pinned_fd = take_fd(fd);
    return true;
}

bool plan_pin(Planner *planner, Error *error)
{
    Text wanted = planner->tool->run.sha256;
    if (!wanted.text || !planner->plan->program)
        return true;
    const char *path = planner->plan->program_file;
    SCOPED_FD int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    Digest digest;
    if (fd < 0 || !(executable_start(planner->arena, fd).format == FORMAT_SCRIPT
                        ? pin_script(planner, fd, path, &digest)
                        : pin_binary(planner, &fd, &digest)))
        return fail_at(error, REASON_EXEC_FAILED, wanted.line,
                       "cannot read %s to check its `sha256`: %m; a pinned program must be "
                       "readable, and a pinned script at most 64M",
                       path);
    if (strcasecmp(digest.hex, wanted.text) == 0)
        return true;
    error_set(error, REASON_COMMAND_MISMATCH, wanted.line,
              "%s has the SHA-256 %s, and %s is pinned to %s; run the pinned program, or update "
              "`sha256` if the change is meant",
              path, digest.hex, planner->tool->name.text, wanted.text);
    if (!planner->input->arguments)
        add_warning(planner, wanted.line, "%s", error->message);
    return !planner->input->arguments;
}
