/* Syscalls, and requests of ioctl and fcntl, that are not on the allow list. */
#include <asm/termbits.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/fscrypt.h>
#include <linux/fsverity.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>

#include "base/syscall_names.h"
#include "watch/judge.h"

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

static const char *known_name(Inquiry *inquiry)
{
    const Notice *notice = &inquiry->notice;
    return notice->call ? notice->call->name
                        : syscall_name_of(&inquiry->arena, notice->architecture, notice->number);
}

const char *syscall_name(Inquiry *inquiry)
{
    return known_name(inquiry)
               ?: arena_format(&inquiry->arena, "syscall_%d", inquiry->notice.number);
}

static bool is_named(const Inquiry *inquiry)
{
    return plan_names_syscall(inquiry->plan, inquiry->notice.number);
}

long handle_unlisted(Inquiry *inquiry)
{
    if (!inquiry->notice.is_native)
        return refuse_syscall(inquiry, ENOSYS,
                              "no grant can allow a syscall of another ABI: build "
                              "the program for this machine's own");
    if (is_named(inquiry))
        return ANSWER_CONTINUE;
    if (!inquiry->notice.call &&
        (syscall_is_recent(inquiry->notice.number) || !known_name(inquiry)))
        return excuse_syscall(inquiry, ENOSYS, "runtimes try the syscalls of newer kernels");
    /* Runtimes fall back on ENOSYS, and not on EPERM. */
    Attempt attempt = {OPERATION_SYSCALL, syscall_name(inquiry)};
    return report_refusal(inquiry, attempt, "seccomp") ? -ENOSYS : -EPERM;
}

static long refuse_attributes(Inquiry *inquiry)
{
    SCOPED(found_close) Found found = NOT_FOUND;
    int fault = find_existing(inquiry, RIGHT_METADATA, &found);
    if (fault || judge(inquiry, &found, RIGHT_METADATA) == RULING_REFUSED)
        return fault ?: -EACCES;
    return excuse_syscall(inquiry, EOPNOTSUPP,
                          "programs set a file's flags where the file system has them");
}

long handle_ioctl(Inquiry *inquiry)
{
    unsigned request = (unsigned)notice_value(&inquiry->notice, 'v');
    for (size_t i = 0; i < COUNT(HARMFUL_IOCTLS); i++)
        if (HARMFUL_IOCTLS[i].request == request)
            return HARMFUL_IOCTLS[i].advice
                       ? refuse_syscall(inquiry, EPERM, HARMFUL_IOCTLS[i].advice)
                       : refuse_attributes(inquiry);
    if (is_named(inquiry))
        return ANSWER_CONTINUE;
    return excuse_syscall(
        inquiry, ENOTTY,
        arena_format(&inquiry->arena,
                     "programs try requests, here %#x, that a file may not know; an "
                     "admin tool can name ioctl in sandbox.syscalls",
                     request));
}

long handle_fcntl(Inquiry *inquiry)
{
    switch (notice_int(&inquiry->notice, 'w')) {
    case F_SETOWN:
        return continue_if_own(inquiry, notice_int(&inquiry->notice, 'v'));
    case F_SETFL:
    case F_SETOWN_EX:
    case F_SETSIG:
        return refuse_syscall(inquiry, EPERM, SIGNALS);
    default:
        return is_named(inquiry) ? ANSWER_CONTINUE
                                 : excuse_syscall(inquiry, EINVAL,
                                                  "programs try leases and hints "
                                                  "that a kernel may not have");
    }
}

long handle_ipc(Inquiry *inquiry)
{
    if (inquiry->plan->layout == LAYOUT_NAMESPACES || is_named(inquiry))
        return ANSWER_CONTINUE;
    return refuse_syscall(inquiry, EPERM,
                          "this host gives the call no IPC namespace, so System V IPC and message "
                          "queues would be the host's: allow user namespaces, or use POSIX shared "
                          "memory");
}

long handle_seccomp(Inquiry *inquiry)
{
    if (!notice_value(&inquiry->notice, 'v'))
        return excuse_syscall(inquiry, EBUSY,
                              "with no filter, it only asks whether a listener can be had");
    return refuse_syscall(
        inquiry, EBUSY,
        "no grant can allow a second seccomp listener: start a sandbox beside this "
        "call, and not inside it");
}
