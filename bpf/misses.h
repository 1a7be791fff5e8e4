/* Attempts that fail before any hook can judge them, and still belong on record. The supervisor
 * follows each path as it was typed, and asks the plan. Nothing is enforced here: the kernel skips
 * a tracing program that is already running on the CPU. */
#pragma once

#include "bpf/report.h"

static __always_inline long send_miss(HookContext *it, SyscallShape shape, bool has_text)
{
    Buffers *buffers = it->buffers;
    if (!has_text || !(shape.traits & SYSCALL_NEEDS_GRANT) || !it->slot->has_started ||
        acts_for_the_kernel())
        return 0;
    __u64 flags = argument_at(buffers, shape.flags);
    if (shape.traits & SYSCALL_TAKES_HOW)
        bpf_probe_read_user(&flags, sizeof flags, (void *)flags);
    buffers->report.number = flags;
    report(it, buffers->report.error ? REPORT_FAILED : REPORT_MISSED, CAUSE_PLAN);
    return 0;
}

static __always_inline void begin_miss(Buffers *buffers, int error)
{
    buffers->report.error = error;
    read_arguments(&buffers->arguments[1]);
    start_text(buffers);
}

static __always_inline long report_name(HookContext *it, struct filename *name, int fd, int error)
{
    begin_miss(it->buffers, error);
    return send_miss(it, current_shape(),
                     prepend_string(it->buffers, READ(name, name)) && prepend_start(it, fd));
}

static __always_inline long report_lookup(HookContext *it)
{
    struct nameidata *lookup = current_lookup();
    return report_name(it, READ(lookup, name), READ(lookup, dfd), 0);
}

static __always_inline long report_arguments(HookContext *it, int error)
{
    SyscallShape shape = current_shape();
    begin_miss(it->buffers, error);
    return send_miss(it, shape, prepend_arguments(it, shape));
}

static __always_inline int follow_failure(bool is_early, int error)
{
    if (is_early)
        (void)FOR_CALL(report_arguments(it, error));
    return 0;
}

/* A mode has kept out a tool that has no capabilities, where its caller would have got in. */
SEC("fexit/capable_wrt_inode_uidgid")
int BPF_PROG(after_mode_check, void *mapping, struct inode *inode, int capability)
{
    if (capability != CAP_DAC_OVERRIDE || (__u8)result_of(ctx))
        return 0;
    if (!current_lookup())
        return follow_failure(current_shape().traits & SYSCALL_MEETS_MODE_FIRST, 0);
    (void)FOR_CALL(report_lookup(it));
    return 0;
}

/* The call's /proc has no entry for a process outside it. */
SEC("fexit/proc_pid_lookup")
int BPF_PROG(after_pid_lookup)
{
    if (result_of(ctx) == -ENOENT)
        (void)FOR_CALL(report_lookup(it));
    return 0;
}

/* The mount is read-only, the file is a running program, or it is immutable. */
static __always_inline bool is_unwritable(long error)
{
    return error == EROFS || error == ETXTBSY || error == EPERM;
}

/* An EACCES that no hook gave is that of a `noexec` or `nodev` mount, a sticky folder, or another
 * security module. */
SEC("fexit/do_filp_open")
int BPF_PROG(after_open, int fd, struct filename *name)
{
    long error = -result_of(ctx);
    bool was_refused = error && mark_open_refused(false);
    if (is_unwritable(error) || (error == EACCES && !was_refused))
        (void)FOR_CALL(report_name(it, name, fd, error));
    return 0;
}

SEC("fexit/vfs_truncate")
int BPF_PROG(after_truncate)
{
    int error = -(int)result_of(ctx);
    return follow_failure(is_unwritable(error), error);
}

SEC("fexit/mnt_want_write")
int BPF_PROG(after_mount_check)
{
    return follow_failure((int)result_of(ctx) == -EROFS &&
                              current_syscall() != SYSCALL_NUMBERS.truncate &&
                              (current_shape().traits & SYSCALL_CHANGES_PATH),
                          EROFS);
}

SEC("fexit/do_renameat2")
int BPF_PROG(after_rename)
{
    return follow_failure((int)result_of(ctx) == -EXDEV, EXDEV);
}

/* EPERM is for a file of another user's. */
SEC("fexit/do_linkat")
int BPF_PROG(after_link)
{
    int error = -(int)result_of(ctx);
    return follow_failure(error == EXDEV || error == EPERM, error);
}

/* Nobody is there, or a socket of another type, or one that hears only its peer. */
static __always_inline bool found_no_listener(int error)
{
    return error == ECONNREFUSED || error == EPROTOTYPE || error == EPERM;
}

/* EAGAIN is for a listener that has no room. */
SEC("fexit/__sys_connect")
int BPF_PROG(after_connect)
{
    int error = -(int)result_of(ctx);
    return follow_failure(found_no_listener(error) || error == EAGAIN, error);
}

SEC("fexit/unix_dgram_sendmsg")
int BPF_PROG(after_datagram)
{
    int error = -(int)result_of(ctx);
    return follow_failure(found_no_listener(error), error);
}
