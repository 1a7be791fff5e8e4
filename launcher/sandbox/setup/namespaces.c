#include "sandbox/setup/namespaces.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <sys/capability.h>
#include <sys/mount.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "policy/plan/decide.h"
#include "sandbox/host/privileges.h"
#include "sandbox/setup/mounts.h"

#define BYTES_PER_INODE 2048 /* an inode costs the kernel memory that `size` does not count */
#define FEWEST_INODES 1024

bool namespaces_need_user(void)
{
    return !privileges_include(CAP_SYS_ADMIN);
}

static bool map_ids(const Account *account)
{
    return write_kernel_file(AT_FDCWD, "/proc/self/setgroups", "deny") &&
           write_kernel_file(AT_FDCWD, "/proc/self/uid_map", "%u %u 1", account->uid,
                             account->uid) &&
           write_kernel_file(AT_FDCWD, "/proc/self/gid_map", "%u %u 1", account->gid, account->gid);
}

static bool mount_private(const Plan *plan)
{
    SCOPED(arena_free) Arena arena = {0};
    uint64_t bytes = plan->limits.scratch.value;
    const char *options = arena_format(&arena, "mode=1777,size=%" PRIu64 ",nr_inodes=%" PRIu64,
                                       bytes, bytes ? bytes / BYTES_PER_INODE + FEWEST_INODES : 0);
    if (mount("reach", plan->private_root, "tmpfs", MS_NOSUID | MS_NODEV, options) < 0)
        return false;
    /* With two folders, each gets a part, and the whole is covered: by a second name, the tool
     * could move the grants that show through. The private root comes first in the list. */
    for (size_t i = plan->redirects.count; plan->redirects.count > 1 && i-- > 0;) {
        const char *part = arena_format(&arena, "%s/%zu", plan->private_root, i);
        if (mkdir(part, 0) < 0 || chmod(part, 01777) < 0 ||
            !bind_over(part, plan->redirects.items[i].from))
            return false;
    }
    return true;
}

static bool lies_in_other_grant(const Plan *plan, const Grant *grant)
{
    for_each(other, plan->grants)
        if (plan_shows_through(plan, other) && other->extent == EXTENT_TREE &&
            path_below(grant->path, other->path))
            return true;
    return false;
}

static HostFiles open_covered_grants(Arena *arena, const Plan *plan)
{
    HostFiles files = {0};
    for_each(grant, plan->grants) {
        int fd = plan_shows_through(plan, grant) && !lies_in_other_grant(plan, grant)
                     ? open_without_links(AT_FDCWD, grant->path, O_PATH)
                     : -1;
        if (fd >= 0)
            list_add(arena, &files, (HostFile){grant->path, fd});
    }
    return files;
}

bool namespaces_set_up(const Sandbox *sandbox, PidRange pid_range, Error *error)
{
    const Plan *plan = sandbox->plan;
    if (sandbox->has_user_namespace && !map_ids(&plan->account))
        return fail(error, REASON_PROTECTION_UNAVAILABLE, "cannot map IDs in a user namespace: %m");
    if (unshare(CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS) < 0)
        return fail(error, REASON_PROTECTION_UNAVAILABLE, "cannot make namespaces: %m");
    if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0 ||
        mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0)
        return fail(error, REASON_PROTECTION_UNAVAILABLE, "cannot mount a private /proc: %m");
    if (!pid_range_begin(pid_range, error))
        return false;

    mode_t mask = umask(022);
    HostFiles covered = open_covered_grants(sandbox->arena, plan);
    HostFiles copies = {0};
    bool lacks_broker = sandbox_uses_ebpf(sandbox) || sandbox_hides_reads(sandbox);
    if (lacks_broker &&
        !mounts_cover_host(sandbox->arena, plan, sandbox_hides_reads(sandbox), &copies))
        return fail(error, REASON_PROTECTION_UNAVAILABLE, "cannot cover the host's files: %m");
    if (!mount_private(plan))
        return fail(error, REASON_PROTECTION_UNAVAILABLE, "cannot mount a tmpfs on %s: %m",
                    plan->private_root);
    for_each(file, covered)
        if (!show_through(file))
            return fail(error, REASON_PROTECTION_UNAVAILABLE, "cannot mount %s: %m", file->path);
    umask(mask);
    for_each(copy, copies)
        if (!cover_with(copy))
            return fail(error, REASON_PROTECTION_UNAVAILABLE, "cannot mount on %s: %m", copy->path);
    return true;
}
