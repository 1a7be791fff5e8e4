/* Syscalls, and requests of ioctl and fcntl, that are not on the allow list. */
#include <asm/termbits.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/fscrypt.h>
#include <linux/fsverity.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>

#include "base/syscall_names.h"
#include "sandbox/supervisor/judge.h"

#define TERMINAL "no grant can allow this: it would type into the terminal, or take it over"
#define SIGNALS                                                                                    \
    "no grant can allow this: it could have the kernel signal a process outside the call"

static const struct {
    unsigned request;
    const char *advice; /* NULL for one that changes a file's attributes */
} HARMFUL_IOCTLS[] = {
    {TIOCSTI, TERMINAL},
    {TIOCLINUX, TERMINAL},
    {TIOCCONS, TERMINAL},
    {TIOCSETD, TERMINAL},
    {TIOCVHANGUP, TERMINAL},
    {FIOASYNC, SIGNALS},
    {FIOSETOWN, SIGNALS},
    {SIOCSPGRP, SIGNALS},
    {FS_IOC_SETFLAGS},
    {FS_IOC_FSSETXATTR},
    {FS_IOC_SETVERSION},
    {FS_IOC_ENABLE_VERITY},
    {FS_IOC_SET_ENCRYPTION_POLICY},
};

static bool is_named(const PendingSyscall *pending)
{
    return plan_names_syscall(pending->plan, pending->notification.number);
}

long handle_unlisted(PendingSyscall *pending)
{
    if (!pending->notification.is_native)
        return refuse_syscall(pending, ENOSYS,
                              "no grant can allow a syscall of another ABI: build "
                              "the program for this machine's own");
    if (is_named(pending))
        return ANSWER_CONTINUE;
    if (!pending->notification.call &&
        (syscall_is_recent(pending->notification.number) || !known_name(pending)))
        return excuse_syscall(pending, ENOSYS, "runtimes try the syscalls of newer kernels");
    /* Runtimes fall back on ENOSYS, and not on EPERM. */
    Attempt attempt = {OPERATION_SYSCALL, syscall_name(pending)};
    return report_refusal(pending, attempt, "seccomp") ? -ENOSYS : -EPERM;
}

static long refuse_attributes(PendingSyscall *pending)
{
    SCOPED(found_close) Found found = NOT_FOUND;
    int fault = find_existing(pending, RIGHT_METADATA, &found);
    if (fault || judge(pending, &found, RIGHT_METADATA) == RULING_REFUSED)
        return fault ?: -EACCES;
    return excuse_syscall(pending, EOPNOTSUPP,
                          "programs set a file's flags where the file system has them");
}

long handle_ioctl(PendingSyscall *pending)
{
    unsigned request = (unsigned)notification_value(&pending->notification, 'v');
    for (size_t i = 0; i < COUNT(HARMFUL_IOCTLS); i++)
        if (HARMFUL_IOCTLS[i].request == request)
            return HARMFUL_IOCTLS[i].advice
                       ? refuse_syscall(pending, EPERM, HARMFUL_IOCTLS[i].advice)
                       : refuse_attributes(pending);
    if (is_named(pending))
        return ANSWER_CONTINUE;
    return excuse_syscall(
        pending, ENOTTY,
        arena_format(&pending->arena,
                     "programs try requests, here %#x, that a file may not know; an "
                     "admin tool can name ioctl in sandbox.syscalls",
                     request));
}

long handle_fcntl(PendingSyscall *pending)
{
    switch (notification_int(&pending->notification, 'w')) {
    case F_SETOWN:
        return continue_if_own(pending, notification_int(&pending->notification, 'v'));
    case F_SETFL:
    case F_SETOWN_EX:
    case F_SETSIG:
        return refuse_syscall(pending, EPERM, SIGNALS);
    default:
        return is_named(pending) ? ANSWER_CONTINUE
                                 : excuse_syscall(pending, EINVAL,
                                                  "programs try leases and hints "
                                                  "that a kernel may not have");
    }
}

long handle_ipc(PendingSyscall *pending)
{
    if (pending->plan->layout == LAYOUT_NAMESPACES || is_named(pending))
        return ANSWER_CONTINUE;
    return refuse_syscall(pending, EPERM,
                          "this host gives the call no IPC namespace, so System V IPC and message "
                          "queues would be the host's: allow user namespaces, or use POSIX shared "
                          "memory");
}

long handle_seccomp(PendingSyscall *pending)
{
    if (!notification_value(&pending->notification, 'v'))
        return excuse_syscall(pending, EBUSY,
                              "with no filter, it only asks whether a listener can be had");
    return refuse_syscall(
        pending, EBUSY,
        "no grant can allow a second seccomp listener: start a sandbox beside this "
        "call, and not inside it");
}
