/* The files that a tool may open without a grant, since it has them already. */
#pragma once

#include "bpf/start.h"

enum {
    MOST_ANCESTORS = 16,
    MOST_FDS = 4096,
};

static __always_inline bool is_given(const Slot *slot, struct vfsmount *mount,
                                     struct dentry *dentry, __u32 rights)
{
    GivenFile file = identify(mount, dentry);
    for (int i = 0; i < GIVEN_FILES; i++) {
        const GivenFile *given = &slot->given[i];
        if (given->mount == file.mount && given->inode == file.inode &&
            given->device == file.device && !(rights & ~given->rights))
            return true;
    }
    return false;
}

typedef struct {
    Buffers *buffers;
    struct task_struct *task;
    struct file *master;
} Search;

static long try_descriptor(__u32 fd, Search *search)
{
    search->buffers->found = file_of(search->task, fd) == search->master;
    return search->buffers->found ? LOOP_DONE : LOOP_ON;
}

/* Whether this process, or one above it in the call, holds the terminal's master. */
static __noinline bool is_own_terminal(HookContext *it, struct dentry *dentry)
{
    if (READ(dentry, d_sb, s_magic) != DEVPTS_SUPER_MAGIC || type_of(dentry) != S_IFCHR ||
        READ(dentry, d_inode, i_rdev) >> MINOR_BITS != PTY_SLAVE_MAJOR)
        return false;
    struct tty_struct *slave = READ(dentry, d_fsdata);
    struct list_head *first = READ(slave, link, tty_files.next);
    struct tty_file_private *opened = HOLDER_OF(first, struct tty_file_private, list);
    Search search = {it->buffers, current_task(), READ(opened, file)};
    it->buffers->found = false;
    for (int i = 0; i < MOST_ANCESTORS && search.master && !it->buffers->found; i++) {
        struct task_struct *task = search.task;
        __u32 count = READ(task, files, fdt, max_fds);
        if (cgroup_of_task(task) != it->slot->cgroup)
            break;
        bpf_loop(count < MOST_FDS ? count : MOST_FDS, try_descriptor, &search, 0);
        search.task = READ(task, real_parent);
    }
    return it->buffers->found;
}
