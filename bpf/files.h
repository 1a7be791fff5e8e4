/* The hooks for files: open, exec, truncate, and making, removing, linking and renaming names. */
#pragma once

#include "bpf/links.h"
#include "bpf/own_files.h"
#include "bpf/report.h"
#include "bpf/scratch.h"

/* Through these a tool could leave its cgroup, or take the programs away; wherever they are
 * mounted. */
static __always_inline bool holds_the_sandbox(struct dentry *dentry)
{
    __u64 magic = READ(dentry, d_sb, s_magic);
    return magic == CGROUP2_SUPER_MAGIC || magic == BPF_FS_MAGIC;
}

/* A file of the host's that a private folder covers has the same path as a private one. */
static __always_inline bool is_covered(const HookContext *it, struct dentry *dentry)
{
    return (it->buffers->reading.finding.flags & MARK_PRIVATE) &&
           READ(dentry, d_sb, s_dev) != it->slot->private_device;
}

/* /dev/null and its like keep nothing, even under a grant of the manifest's. */
static __always_inline void note_change(HookContext *it, struct dentry *dentry, __u32 rights)
{
    if ((it->buffers->reading.finding.flags & (MARK_OF_MANIFEST | MARK_PRIVATE)) ==
            MARK_OF_MANIFEST &&
        ((rights & RIGHT_NAME) || READ(dentry, d_inode, i_rdev) >> MINOR_BITS != MEM_MAJOR))
        it->slot->has_acted = true;
}

/* Leaves the path and its finding in the buffers. */
static __noinline Cause weigh(HookContext *it, struct vfsmount *mount, struct dentry *dentry,
                              __u32 rights)
{
    const Finding *finding = &it->buffers->reading.finding;
    Cause cause = look_up(it, mount, dentry);
    it->buffers->report.rights = rights;
    if (cause)
        return cause;
    if (came_by_denied_link(it, rights))
        return CAUSE_LINK;
    if (!finding_allows(finding, rights) || is_covered(it, dentry))
        return CAUSE_PLAN;
    if ((finding->flags & MARK_PINNED) && dentry != READ(mount, mnt_root))
        return CAUSE_REPLACED;
    if (!(rights & RIGHTS_CHANGE))
        return CAUSE_NONE;
    if (holds_the_sandbox(dentry))
        return CAUSE_KERNEL_FILES;
    note_change(it, dentry, rights);
    return CAUSE_NONE;
}

static __always_inline long conclude(HookContext *it, ReportKind kind, Cause cause)
{
    return cause || (it->buffers->reading.finding.flags & MARK_WATCHED) ? report(it, kind, cause)
                                                                        : 0;
}

static __always_inline Cause weigh_mode(const HookContext *it, __u32 mode)
{
    const Policy *policy = &it->slot->policy;
    if (((mode & S_IFMT) == S_IFCHR || (mode & S_IFMT) == S_IFBLK) && !policy->may_make_devices)
        return CAUSE_DEVICE;
    return (mode & S_SET_ID) && !policy->may_set_id ? CAUSE_SET_ID : CAUSE_NONE;
}

static __always_inline long judge_content(HookContext *it, struct vfsmount *mount,
                                          struct dentry *dentry, __u32 rights, Cause of_mode)
{
    /* A pipe, a socket or a memfd. */
    if ((READ(mount, mnt_flags) & MNT_INTERNAL) && !(rights & RIGHT_EXEC))
        return 0;
    Cause cause = weigh(it, mount, dentry, rights) ?: of_mode;
    if (cause && (is_given(it->slot, mount, dentry, rights) || is_own_terminal(it, dentry)))
        return 0;
    return conclude(it, REPORT_FILE, cause);
}

static __always_inline long judge_open(HookContext *it, struct file *file)
{
    if (acts_for_the_kernel())
        return 0;
    if (!it->slot->has_started)
        return note_start(it, file);
    struct dentry *dentry = READ(file, f_path.dentry);
    __u32 flags = READ(file, f_flags);
    __u32 rights = flags & O_FOR_EXEC           ? RIGHT_EXEC
                   : type_of(dentry) == S_IFDIR ? RIGHT_LIST
                                                : content_rights(flags);
    Cause of_mode = CAUSE_NONE;
    if (flags & O_NAMELESS) {
        of_mode = weigh_mode(it, READ(dentry, d_inode, i_mode));
        dentry = READ(dentry, d_parent);
    }
    return judge_content(it, READ(file, f_path.mnt), dentry, rights, of_mode);
}

/* Before Linux 6.2 an open and an ftruncate come here too, for a file that has been judged. */
static __always_inline long judge_truncate(HookContext *it, const struct path *path)
{
    if (current_lookup() || current_syscall() == SYSCALL_NUMBERS.ftruncate)
        return 0;
    return judge_content(it, READ(path, mnt), READ(path, dentry), RIGHT_WRITE, CAUSE_NONE);
}

/* A folder or symlink that comes to a path or leaves it takes along what lies beneath. */
static __always_inline Cause weigh_way(const HookContext *it, __u32 type)
{
    return (type == S_IFDIR || type == S_IFLNK) && it->buffers->reading.finding.is_on_the_way
               ? CAUSE_ON_THE_WAY
               : CAUSE_NONE;
}

/* `moved` is the type of what comes or goes with all beneath it, or 0. */
static __noinline long judge_name(HookContext *it, const struct path *folder, struct dentry *dentry,
                                  __u32 rights, __u32 moved)
{
    Cause cause = weigh(it, READ(folder, mnt), dentry, rights) ?: weigh_way(it, moved);
    return conclude(it, REPORT_FILE, cause);
}

static __always_inline long judge_node(HookContext *it, const struct path *folder,
                                       struct dentry *dentry, __u32 mode)
{
    bool is_in_open = current_lookup();
    __u32 rights = (mode & S_IFMT) == S_IFSOCK ? RIGHT_SOCKET
                   : is_in_open                ? RIGHT_NAME | RIGHT_WRITE
                                               : RIGHT_NAME;
    Cause cause = weigh(it, READ(folder, mnt), dentry, rights) ?: weigh_mode(it, mode);
    /* An open goes on to its own hook, unless this one refuses and the name is free. */
    if (is_in_open && !cause)
        return 0;
    return conclude(it, is_in_open && !READ(dentry, d_hash.pprev) ? REPORT_NEW_FILE : REPORT_FILE,
                    cause);
}

static __always_inline long judge_removal(HookContext *it, const struct path *folder,
                                          struct dentry *dentry, bool of_folder)
{
    __u32 type = type_of(dentry);
    if ((type == S_IFDIR) != of_folder)
        return of_folder ? -ENOTDIR : -EISDIR;
    note_lack_of_inodes(it->slot, READ(dentry, d_sb));
    return judge_name(it, folder, dentry, type == S_IFSOCK ? RIGHT_SOCKET : RIGHT_NAME, 0);
}

/* Both ends must be the tool's to change: a second name is a way to the file under other rules. */
static __always_inline long judge_link(HookContext *it, struct dentry *from,
                                       const struct path *folder, struct dentry *to)
{
    return judge_name(it, folder, from, RIGHT_NAME, 0)
               ?: judge_name(it, folder, to, RIGHT_NAME, type_of(from));
}

/* The kernel renames only within one mount, so either folder stands for it. */
static __always_inline long judge_rename(HookContext *it, const struct path *folder,
                                         struct dentry *from, struct dentry *to, __u32 flags)
{
    Buffers *buffers = it->buffers;
    __u32 moved = type_of(from);
    __u32 swapped = flags & RENAME_EXCHANGE ? type_of(to) : 0;
    if (swapped == S_IFDIR || (swapped == S_IFLNK && moved != S_IFDIR))
        moved = swapped;
    long answer =
        flags & RENAME_WHITEOUT ? -EINVAL : judge_name(it, folder, from, RIGHT_NAME, moved);
    buffers->first = buffers->reading.finding;
    answer = answer ?: judge_name(it, folder, to, RIGHT_NAME, moved);
    /* On EXDEV a program copies instead, and each file is then judged. */
    if (!answer && moved == S_IFDIR &&
        !findings_keep_rules(&buffers->first, &buffers->reading.finding))
        return -EXDEV;
    return answer;
}

SEC("lsm/file_open")
int BPF_PROG(on_open, struct file *file)
{
    return FOR_CALL(judge_open(it, file));
}

SEC("lsm/path_truncate")
int BPF_PROG(on_truncate, const struct path *path)
{
    return FOR_CALL(judge_truncate(it, path));
}

SEC("lsm/path_mknod")
int BPF_PROG(on_mknod, const struct path *folder, struct dentry *dentry, __u16 mode)
{
    return FOR_CALL(judge_node(it, folder, dentry, mode));
}

SEC("lsm/path_mkdir")
int BPF_PROG(on_mkdir, const struct path *folder, struct dentry *dentry)
{
    return FOR_CALL(judge_name(it, folder, dentry, RIGHT_NAME, 0));
}

SEC("lsm/path_symlink")
int BPF_PROG(on_symlink, const struct path *folder, struct dentry *dentry)
{
    return FOR_CALL(judge_name(it, folder, dentry, RIGHT_NAME, S_IFLNK));
}

SEC("lsm/path_unlink")
int BPF_PROG(on_unlink, const struct path *folder, struct dentry *dentry)
{
    return FOR_CALL(judge_removal(it, folder, dentry, false));
}

SEC("lsm/path_rmdir")
int BPF_PROG(on_rmdir, const struct path *folder, struct dentry *dentry)
{
    return FOR_CALL(judge_removal(it, folder, dentry, true));
}

SEC("lsm/path_link")
int BPF_PROG(on_link, struct dentry *from, const struct path *folder, struct dentry *to)
{
    return FOR_CALL(judge_link(it, from, folder, to));
}

SEC("lsm/path_rename")
int BPF_PROG(on_rename, const struct path *folder, struct dentry *from, const struct path *other,
             struct dentry *to, unsigned flags)
{
    return FOR_CALL(judge_rename(it, folder, from, to, flags));
}
