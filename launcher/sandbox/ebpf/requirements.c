#include "sandbox/ebpf/requirements.h"

#include <fcntl.h>

#include "base/strings.h"
#include "sandbox/host/cgroup.h"
#include "sandbox/host/privileges.h"

static bool has_privilege(void)
{
    return privileges_include(CAP_SYS_ADMIN);
}

static bool has_btf(void)
{
    return access("/sys/kernel/btf/vmlinux", R_OK) == 0;
}

/* Without securityfs, only the proof can tell. */
static bool lists_bpf(void)
{
    char list[256];
    if (!read_kernel_file(AT_FDCWD, "/sys/kernel/security/lsm", list, sizeof list))
        return true;
    for (char *rest = list, *name; (name = strsep(&rest, ",\n"));)
        if (equal(name, "bpf"))
            return true;
    return false;
}

static bool has_cgroups(void)
{
    return cgroup_tree() != NULL;
}

const Need EBPF_REQUIREMENTS[] = {
    {"privilege", has_privilege, "run as root, with CAP_SYS_ADMIN and outside a user namespace"},
    {"BTF", has_btf, "use a kernel that is built with CONFIG_DEBUG_INFO_BTF, and mount /sys"},
    {"lsm=bpf", lists_bpf, LSM_REMEDY},
    {"cgroup v2", has_cgroups, "mount it on /sys/fs/cgroup, writable"},
    {0},
};

bool needs_check(Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *lacks = "";
    for (const Need *need = EBPF_REQUIREMENTS; need->name; need++)
        if (!need->is_met())
            lacks = arena_join(&arena, lacks, ", and ",
                               arena_format(&arena, "%s (%s)", need->name, need->remedy));
    return !*lacks ||
           fail(error, REASON_PROTECTION_UNAVAILABLE, "the ebpf enforcer lacks %s", lacks);
}
