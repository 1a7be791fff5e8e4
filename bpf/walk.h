/* The path of a file as the tool names it, built backwards from the file up to the tool's root.
 *
 * Files go by name and not by inode, as they do in the plan. So a rule holds for what is made or
 * replaced during the call, and the inode numbers of overlayfs and btrfs play no part. */
#pragma once

#include <linux/magic.h>

#include "bpf/calls.h"

enum {
    WALKING = CAUSE_COUNT,
    LONGEST_TEXT = PATH_MAX - sizeof(Report) / 2, /* two of them and a report fit in the buffers */
};

static __always_inline char *text_at(Buffers *buffers, __u64 at)
{
    barrier_var(at);
    return &buffers->reading.text[at % TEXT_END];
}

/* Puts the bytes and a slash before the text. */
static __noinline bool prepend(Buffers *buffers, const void *bytes, __u64 length)
{
    __u32 at = buffers->reading.at;
    if (length >= PATH_MAX || at < buffers->limit + length + 1)
        return false;
    *text_at(buffers, at - 1) = '/';
    buffers->reading.at = at - 1 - length;
    barrier_var(length);
    return bpf_probe_read_kernel(text_at(buffers, buffers->reading.at), length % PATH_MAX, bytes) ==
           0;
}

/* The half of the text that no path is built in. */
static __always_inline char *spare_text(Buffers *buffers)
{
    return &buffers->reading.text[TEXT_END];
}

/* `prepend` for a string. */
static __always_inline bool prepend_string(Buffers *buffers, const void *string)
{
    char *copy = spare_text(buffers);
    long size = bpf_probe_read_kernel_str(copy, PATH_MAX, string);
    return size > 0 && prepend(buffers, copy, size - 1);
}

static __always_inline void start_text(Buffers *buffers)
{
    buffers->limit = buffers->reading.at - LONGEST_TEXT;
}

#define TEXT_STARTS(buffers, literal)                                                              \
    (bpf_strncmp(text_at(buffers, (buffers)->reading.at), sizeof(literal) - 1, literal) == 0)

/* The process that a file of /proc belongs to, or NULL. */
static __always_inline struct pid *process_of(struct dentry *dentry)
{
    struct proc_inode *inode = HOLDER_OF(READ(dentry, d_inode), struct proc_inode, vfs_inode);
    return READ(inode, pid);
}

static __always_inline bool is_outside(const Slot *slot, struct pid *pid)
{
    struct hlist_node *link = READ(pid, tasks[0].first);
    return link && cgroup_of_task(HOLDER_OF(link, struct task_struct, pid_links)) != slot->cgroup;
}

/* What `ps` reads: all that a grant can open of a process outside the call. */
static __always_inline bool names_public_part(Buffers *buffers)
{
    return buffers->reading.at == buffers->reading.end || TEXT_STARTS(buffers, "stat/") ||
           TEXT_STARTS(buffers, "statm/") || TEXT_STARTS(buffers, "status/") ||
           TEXT_STARTS(buffers, "cmdline/") || TEXT_STARTS(buffers, "comm/");
}

/* The plan calls each of the call's processes and threads /proc/self. Returns whether the step is
 * thereby made. */
static __always_inline bool step_in_proc(HookContext *it, struct dentry *dentry,
                                         struct dentry *parent)
{
    Buffers *buffers = it->buffers;
    struct dentry *above = READ(parent, d_parent);
    struct pid *pid = process_of(dentry);
    buffers->is_in_proc = true;
    if (!pid)
        return false;
    if (is_outside(it->slot, pid)) {
        if (above == parent && !names_public_part(buffers))
            buffers->is_foreign = true;
        return false;
    }
    char name[sizeof "task"];
    bpf_probe_read_kernel_str(name, sizeof name, READ(parent, d_name.name));
    if (above != parent && bpf_strncmp(name, sizeof name, "task") != 0)
        return false;
    if (above == parent && !prepend(buffers, "self", sizeof "self" - 1))
        buffers->cause = CAUSE_TOO_DEEP;
    buffers->dentry = above;
    return true;
}

/* A rename changes the name and the parent, and the count around them. */
static __always_inline void step_to_parent(HookContext *it, struct dentry *dentry)
{
    Buffers *buffers = it->buffers;
    __u32 at = buffers->reading.at;
    __u32 changes = READ(dentry, d_seq.seqcount.sequence);
    struct dentry *parent = READ(dentry, d_parent);
    if (!parent || parent == dentry) {
        buffers->cause = CAUSE_UNREACHABLE;
        return;
    }
    if (READ(dentry, d_sb, s_magic) == PROC_SUPER_MAGIC && step_in_proc(it, dentry, parent))
        return;
    bool fits = prepend(buffers, READ(dentry, d_name.name), READ(dentry, d_name.len));
    if (changes % 2 || changes != READ(dentry, d_seq.seqcount.sequence))
        buffers->reading.at = at;
    else if (!fits)
        buffers->cause = CAUSE_TOO_DEEP;
    else
        buffers->dentry = parent;
}

static long step_up(__u32 round, HookContext *it)
{
    (void)round;
    Buffers *buffers = it->buffers;
    struct mount *mount = buffers->mount;
    struct dentry *dentry = buffers->dentry;
    if ((__u64)dentry == it->slot->root_dentry && (__u64)mount == it->slot->root_mount) {
        buffers->cause = CAUSE_NONE;
    } else if (dentry != READ(mount, mnt.mnt_root)) {
        step_to_parent(it, dentry);
    } else {
        buffers->mount = READ(mount, mnt_parent);
        buffers->dentry = READ(mount, mnt_mountpoint);
        if (buffers->mount == mount || !buffers->mount)
            buffers->cause = CAUSE_UNREACHABLE;
    }
    return buffers->cause == WALKING ? LOOP_ON : LOOP_DONE;
}

/* Puts the file's path before the text. Returns CAUSE_NONE, or why no rule can apply to it. */
static __noinline Cause walk_up(HookContext *it, struct vfsmount *mount, struct dentry *dentry)
{
    Buffers *buffers = it->buffers;
    buffers->mount = HOLDER_OF(mount, struct mount, mnt);
    buffers->dentry = dentry;
    buffers->cause = WALKING;
    buffers->is_in_proc = buffers->is_foreign = false;
    bpf_loop(LONGEST_LOOP, step_up, it, 0);

    Cause cause = buffers->cause == WALKING ? CAUSE_TOO_DEEP : buffers->cause;
    if (cause != CAUSE_TOO_DEEP && !prepend(buffers, buffers, 0))
        return CAUSE_TOO_DEEP;
    if (buffers->is_foreign || (buffers->is_in_proc && !TEXT_STARTS(buffers, "/proc/")))
        return CAUSE_FOREIGN;
    return cause;
}

/* Makes the file's path the text, and fills in what the policy says of it. */
static __noinline Cause look_up(HookContext *it, struct vfsmount *mount, struct dentry *dentry)
{
    Reading *reading = &it->buffers->reading;
    reading->at = reading->end;
    start_text(it->buffers);
    Cause cause = walk_up(it, mount, dentry);
    match_text(&it->slot->policy, reading);
    return cause;
}
