/* Before the tool starts, its process shows the programs where it stands by a few opens, all of
 * which are refused. That also proves to it that the hooks run. */
#pragma once

#include "bpf/calls.h"

static __always_inline __u32 content_rights(__u32 flags)
{
    __u32 access = flags & O_ACCMODE;
    return (access == O_WRONLY ? 0 : RIGHT_READ) |
           (access != O_RDONLY || (flags & O_TRUNC) ? RIGHT_WRITE : 0);
}

static __always_inline GivenFile identify(struct vfsmount *mount, struct dentry *dentry)
{
    return (GivenFile){type_of(dentry) == S_IFCHR ? 0 : (__u64)mount, READ(dentry, d_inode, i_ino),
                       READ(dentry, d_sb, s_dev)};
}

static long note_given(__u32 index, HookContext *it)
{
    bool is_program = index == GIVEN_FILES - 1;
    struct file *file = file_of(current_task(), is_program ? it->slot->policy.pinned_fd : index);
    __u32 flags = READ(file, f_flags);
    GivenFile given = identify(READ(file, f_path.mnt), READ(file, f_path.dentry));
    if (file && !(flags & O_PATH))
        given.rights = content_rights(flags) | (is_program ? RIGHT_EXEC : 0);
    it->slot->given[index % GIVEN_FILES] = given;
    return LOOP_ON;
}

static __always_inline long note_start(HookContext *it, struct file *file)
{
    Slot *slot = it->slot;
    struct task_struct *task = current_task();
    slot->root_mount = (__u64)HOLDER_OF(READ(task, fs, root.mnt), struct mount, mnt);
    slot->root_dentry = (__u64)READ(task, fs, root.dentry);
    slot->pid_level = READ(task, thread_pid, level) - 1;
    bpf_loop(GIVEN_FILES, note_given, it, 0);

    __u64 mount = (__u64)READ(file, f_path.mnt);
    for (__u32 i = 0; i < MAX_ANCHORS; i++)
        if (!slot->anchors[i] || slot->anchors[i] == mount) {
            slot->anchors[i] = mount;
            return -PROOF_ERRNO;
        }
    return -EMFILE;
}
