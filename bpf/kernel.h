/* The parts of the kernel that the programs read. libbpf finds each field by name in the running
 * kernel's BTF, so neither order nor completeness matters. */
#pragma once

#include <linux/bpf.h>
#include <linux/errno.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define READ BPF_CORE_READ
#define FIELD_AT(type, field)                                                                      \
    __builtin_preserve_field_info(((type *)0)->field, BPF_FIELD_BYTE_OFFSET)
#define HOLDER_OF(pointer, type, field) ((type *)((char *)(pointer)-FIELD_AT(type, field)))

/* The same on x86-64 and AArch64. */
enum {
    S_IFMT = 0170000,
    S_IFSOCK = 0140000,
    S_IFLNK = 0120000,
    S_IFBLK = 0060000,
    S_IFDIR = 0040000,
    S_IFCHR = 0020000,
    S_SET_ID = 06000,
    O_ACCMODE = 3,
    O_RDONLY = 0,
    O_WRONLY = 1,
    O_FOR_EXEC = 040,
    O_TRUNC = 01000,
    O_PATH = 010000000,
    O_NAMELESS = 020000000,
    AT_FDCWD = -100,
    RENAME_EXCHANGE = 2,
    RENAME_WHITEOUT = 4,
    MNT_INTERNAL = 0x4000,
    MEM_MAJOR = 1,
    PTY_SLAVE_MAJOR = 136,
    MINOR_BITS = 20,
    NAME_MAX = 255,
    PATH_MAX = 4096,
    MAXSYMLINKS = 40,
    BOGO_INODE_SIZE = 1024,

    AF_UNSPEC = 0,
    AF_UNIX = 1,
    AF_INET = 2,
    AF_INET6 = 10,
    AF_NETLINK = 16,
    SOCK_STREAM = 1,
    MSG_FASTOPEN = 0x20000000,
    TCP_ESTABLISHED = 1,
    TCP_LISTEN = 10,
    SOCK_BINDADDR_LOCK = 4,
    SOCK_BINDPORT_LOCK = 8,

    SIGKILL = 9,
    SIGCONT = 18,
    SIGSTOP = 19,
    PTRACE_MODE_ATTACH = 2,
    CAP_DAC_OVERRIDE = 1,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

/* clang-format off */
struct list_head { struct list_head *next; };
struct hlist_node { struct hlist_node *next; };
struct hlist_head { struct hlist_node *first; };
struct hlist_bl_node { struct hlist_bl_node **pprev; };

struct super_block { unsigned long s_magic; __u32 s_dev; void *s_fs_info; };
struct shmem_sb_info { unsigned long max_inodes, free_inodes, free_ispace; };
struct inode { __u16 i_mode; unsigned long i_ino; __u32 i_rdev; struct super_block *i_sb; };
struct address_space { struct inode *host; };
struct qstr { __u32 len; const unsigned char *name; };
struct seqcount { unsigned sequence; };
struct seqcount_spinlock { struct seqcount seqcount; };
struct dentry {
    struct seqcount_spinlock d_seq;
    struct hlist_bl_node d_hash;
    struct dentry *d_parent;
    struct qstr d_name;
    struct inode *d_inode;
    struct super_block *d_sb;
    void *d_fsdata;
};
struct vfsmount { struct dentry *mnt_root; int mnt_flags; };
struct mount { struct mount *mnt_parent; struct dentry *mnt_mountpoint; struct vfsmount mnt; };
struct path { struct vfsmount *mnt; struct dentry *dentry; };
struct file { struct path f_path; unsigned f_flags; };
struct filename { const char *name; };
struct nameidata { struct path path; struct qstr last; struct filename *name; int total_link_count, dfd; unsigned depth; };
struct fdtable { unsigned max_fds; struct file **fd; };
struct files_struct { struct fdtable *fdt; };
struct fs_struct { struct path root, pwd; };
struct tty_struct { struct tty_struct *link; struct list_head tty_files; };
struct tty_file_private { struct file *file; struct list_head list; };

struct kernfs_node { __u64 id; };
struct cgroup { struct kernfs_node *kn; };
struct css_set { struct cgroup *dfl_cgrp; };
struct upid { int nr; };
struct pid { unsigned level; struct hlist_head tasks[1]; struct upid numbers[1]; };
struct proc_inode { struct pid *pid; struct inode vfs_inode; };
struct mm_struct { struct file *exe_file; };
struct cred;
struct task_struct {
    const struct cred *cred, *real_cred;
    struct task_struct *real_parent, *group_leader;
    struct pid *thread_pid;
    struct hlist_node pid_links[1];
    struct css_set *cgroups;
    struct nameidata *nameidata;
    struct files_struct *files;
    struct fs_struct *fs;
    struct mm_struct *mm;
};
struct pt_regs___x86 { unsigned long orig_ax, di, si, dx, r10, r8, r9; };
struct pt_regs___arm64 { __u64 regs[6], orig_x0; __s32 syscallno; };

struct in6_addr { union { __u32 u6_addr32[4]; } in6_u; };
struct sock_common {
    __u32 skc_rcv_saddr;
    __u16 skc_num, skc_family;
    __u8 skc_state, skc_ipv6only : 1;
    struct in6_addr skc_v6_rcv_saddr;
};
struct sock_cgroup_data { struct cgroup *cgroup; };
struct sock {
    struct sock_common __sk_common;
    struct sock_cgroup_data sk_cgrp_data;
    __u8 sk_kern_sock : 1, sk_userlocks : 4;
    __u16 sk_type;
};
struct socket { struct sock *sk; };
struct sockaddr_un { char sun_path[1]; };
struct unix_address { int len; struct sockaddr_un name[1]; };
struct unix_sock { struct unix_address *addr; struct path path; struct sock *peer; };
struct msghdr { void *msg_name, *msg_control; int msg_namelen; unsigned long msg_controllen; unsigned msg_flags; };
/* clang-format on */

#pragma clang attribute pop

/* Never compare a hook's argument with NULL: 6.12's verifier takes each for a valid pointer, and
 * drops the other branch. */
static __always_inline bool is_passed(const void *argument)
{
    char byte;
    return bpf_probe_read_kernel(&byte, 1, argument) == 0;
}

/* Of the function that a tracing program follows. */
static __always_inline long result_of(void *context)
{
    __u64 result = 0;
    bpf_get_func_ret(context, &result);
    return (long)result;
}

static __always_inline struct task_struct *current_task(void)
{
    return (struct task_struct *)bpf_get_current_task();
}

static __always_inline __u64 cgroup_of_task(struct task_struct *task)
{
    return READ(task, cgroups, dfl_cgrp, kn, id);
}

static __always_inline __u64 cgroup_of_socket(struct sock *sock)
{
    return READ(sock, sk_cgrp_data.cgroup, kn, id);
}

static __always_inline __u32 type_of(struct dentry *dentry)
{
    return READ(dentry, d_inode, i_mode) & S_IFMT;
}

/* NULL for a descriptor that is not open. */
static __always_inline struct file *file_of(struct task_struct *task, __u32 fd)
{
    struct fdtable *table = READ(task, files, fdt);
    struct file *file = NULL;
    if (fd < READ(table, max_fds))
        bpf_probe_read_kernel(&file, sizeof(void *), READ(table, fd) + fd);
    return file;
}

/* Its process's number in the PID namespace at that depth, or 0. */
static __always_inline __u32 pid_of(struct task_struct *task, __u32 level)
{
    struct pid *pid = READ(task, group_leader, thread_pid);
    char *numbers = (char *)pid + FIELD_AT(struct pid, numbers);
    struct upid *number = (struct upid *)(numbers + (__u64)level * bpf_core_type_size(struct upid));
    return level <= READ(pid, level) ? READ(number, nr) : 0;
}

/* overlayfs opens its layers again, as whoever mounted it, once the tool's own open has passed. */
static __always_inline bool acts_for_the_kernel(void)
{
    struct task_struct *task = current_task();
    return READ(task, cred) != READ(task, real_cred);
}

#define FAMILY_BYTES sizeof(__u16) /* at the start of a socket's address */

/* The look-up of a path that the task is in, or NULL. An open stays in it until the file is open;
 * other syscalls have left it by the time of their hooks. */
static __always_inline struct nameidata *current_lookup(void)
{
    return READ(current_task(), nameidata);
}

#define REGISTER(of_x86, of_arm)                                                                   \
    ({                                                                                             \
        long registers_ = bpf_task_pt_regs(bpf_get_current_task_btf());                            \
        struct pt_regs___x86 *x86_ = (void *)registers_;                                           \
        struct pt_regs___arm64 *arm_ = (void *)registers_;                                         \
        bpf_core_field_exists(x86_->orig_ax) ? READ(x86_, of_x86) : READ(arm_, of_arm);            \
    })

/* The syscall that the task is in. */
static __always_inline __s32 current_syscall(void)
{
    return REGISTER(orig_ax, syscallno);
}

static __always_inline __u64 first_argument(void)
{
    return REGISTER(di, orig_x0);
}

static __always_inline void read_arguments(__u64 *arguments)
{
    arguments[0] = first_argument();
    arguments[1] = REGISTER(si, regs[1]);
    arguments[2] = REGISTER(dx, regs[2]);
    arguments[3] = REGISTER(r10, regs[3]);
    arguments[4] = REGISTER(r8, regs[4]);
    arguments[5] = REGISTER(r9, regs[5]);
}
