#include "base/syscall_names.h"

#include <seccomp.h>

#include "base/cleanup.h"
#include "base/strings.h"

/* From FIRST_SHARED on, all architectures number alike, and the table below has the names. Every
 * libseccomp knows the older ones, but for x86-64's last two. */
enum {
    FIRST_SHARED = 424,
    FIRST_RECENT = 457,
    X86_64_URETPROBE = 335,
};

/* clang-format off */
static const char *const SHARED[] = {
    /* 424 */ "pidfd_send_signal", "io_uring_setup", "io_uring_enter", "io_uring_register",
              "open_tree", "move_mount",
    /* 430 */ "fsopen", "fsconfig", "fsmount", "fspick", "pidfd_open", "clone3", "close_range",
              "openat2", "pidfd_getfd", "faccessat2",
    /* 440 */ "process_madvise", "epoll_pwait2", "mount_setattr", "quotactl_fd",
              "landlock_create_ruleset", "landlock_add_rule", "landlock_restrict_self",
              "memfd_secret", "process_mrelease", "futex_waitv",
    /* 450 */ "set_mempolicy_home_node", "cachestat", "fchmodat2", "map_shadow_stack", "futex_wake",
              "futex_wait", "futex_requeue", "statmount", "listmount", "lsm_get_self_attr",
    /* 460 */ "lsm_set_self_attr", "lsm_list_modules", "mseal", "setxattrat", "getxattrat",
              "listxattrat", "removexattrat", "open_tree_attr", "file_getattr", "file_setattr",
};
/* clang-format on */

static bool is_old(uint32_t architecture, int number)
{
    if ((architecture ?: seccomp_arch_native()) == SCMP_ARCH_X86_64)
        return number < X86_64_URETPROBE;
    return number < FIRST_SHARED;
}

const char *syscall_name_of(Arena *arena, uint32_t architecture, int number)
{
    if (number >= FIRST_SHARED && number - FIRST_SHARED < (int)COUNT(SHARED))
        return SHARED[number - FIRST_SHARED];
    if (number < 0 || !is_old(architecture, number))
        return NULL;
    SCOPED_MEMORY char *name = seccomp_syscall_resolve_num_arch(architecture, number);
    return name ? arena_copy(arena, name) : NULL;
}

int syscall_number_of(const char *name)
{
    for (size_t i = 0; i < COUNT(SHARED); i++)
        if (equal(SHARED[i], name))
            return FIRST_SHARED + (int)i;
    int number = seccomp_syscall_resolve_name(name);
    return number >= 0 && is_old(OWN_ARCHITECTURE, number) ? number : -1;
}

bool syscall_is_recent(int number)
{
    return number >= FIRST_RECENT;
}
