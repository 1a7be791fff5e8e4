/* Notes that the scratch folder is full. A tool that clears up after ENOSPC would be too quick for
 * the keeper's samples. */
#pragma once

#include "bpf/calls.h"

/* At a removal. Since Linux 6.6, tmpfs counts its free inodes in bytes. */
static __always_inline void note_lack_of_inodes(Slot *slot, struct super_block *system)
{
    if (READ(system, s_dev) != slot->private_device)
        return;
    struct shmem_sb_info *tmpfs = READ(system, s_fs_info);
    __u64 left = bpf_core_field_exists(tmpfs->free_ispace)
                     ? READ(tmpfs, free_ispace) / BOGO_INODE_SIZE
                     : READ(tmpfs, free_inodes);
    if (!left && READ(tmpfs, max_inodes))
        slot->filled_scratch = true;
}

SEC("fexit/shmem_write_begin")
int BPF_PROG(after_tmpfs_write, void *file, struct address_space *mapping)
{
    Slot *slot = (int)result_of(ctx) == -ENOSPC ? slot_in(bpf_get_current_cgroup_id()) : NULL;
    if (slot && READ(mapping, host, i_sb, s_dev) == slot->private_device)
        slot->filled_scratch = true;
    return 0;
}
