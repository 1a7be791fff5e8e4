/* What the LSM programs and the supervisor share for one call: its slot, and the reports that come
 * through the slot's ring. */
#pragma once

#include <stdbool.h>

#include "bpf/policy.h"

enum {
    SLOT_COUNT = 128,
    RING_BYTES = 64 * 1024,
    SPARE_COUNT = 6, /* large rings, which follow the slots' own, for calls that outgrow those */
    SPARE_BYTES = 2 * 1024 * 1024,
    MAX_BACKLOGS = 16,
    MAX_TALLIES = 1024,
    NO_TALLY = MAX_TALLIES,
    MAX_ANCHORS = 16,
    MAX_SERVERS = 1024,
    MOST_SYSCALLS = 512,
    GIVEN_FILES = 4, /* the standard streams, and a pinned program */

    /* Only a hook that runs answers an open, or this protocol, with EHWPOISON. */
    PROOF_ERRNO = 133,
    PROOF_PROTOCOL = 0x52454143,
};

/* A file that the tool has from the supervisor, and may open again. */
typedef struct {
    __u64 mount; /* 0 for a device, which goes by its own name too */
    __u64 inode;
    __u32 device;
    __u32 rights;
} GivenFile;

/* Only the first of equal reports goes through the ring. */
typedef struct {
    __u64 digest;
    __u64 repeats;
} Tally;

/* How many of a call's reports the journal lacks. The programs add, and the supervisor takes away.
 */
typedef struct {
    char call[40]; /* its Reach ID; empty once the supervisor has counted them all */
    __u64 refusals;
    __u64 accesses;
} Backlog;

typedef struct {
    /* From the supervisor. */
    __u64 cgroup; /* 0 while the slot is free */
    __u64 seed;   /* for the digests */
    __u64 taken_ms;
    __u32 private_device;
    __u32 has_started;

    /* From the programs. */
    __u64 lost_refusals;
    __u64 lost_accesses;
    __u32 filled_scratch;
    __u32 has_acted;   /* it was let change a file of the host's, or use the network */
    __u32 spare;       /* the ring that the call has borrowed, or 0 */
    __u32 has_held;    /* a process has been stopped to wait for the supervisor */
    __u32 is_deserted; /* the call's last process has gone */
    Tally tallies[MAX_TALLIES];

    /* For the programs alone. The 64-bit values are the kernel's addresses. */
    __u32 pid_level; /* of the supervisor's namespace */
    __u64 servers_made;

    __u64 root_mount;
    __u64 root_dentry;
    __u64 anchors[MAX_ANCHORS]; /* the mounts that hold the declared Unix sockets */
    __u64 servers[MAX_SERVERS]; /* the call's sockets that listen */
    GivenFile given[GIVEN_FILES];

    /* Those of killed launchers outlast the calls that follow. */
    __u32 own_backlog;
    Backlog backlogs[MAX_BACKLOGS];

    Policy policy;
} Slot;

/* Whole pages of any size, so that a supervisor maps no part of another call's. */
enum {
    SLOT_BYTES = (sizeof(Slot) + 0xffff) & ~0xffffUL
};

static inline __u64 *backlog_count(Slot *slot, bool of_refusals)
{
    Backlog *backlog = &slot->backlogs[slot->own_backlog % MAX_BACKLOGS];
    return of_refusals ? &backlog->refusals : &backlog->accesses;
}

enum {
    SYSCALL_NEEDS_GRANT = 1 << 0,  /* for its path, and the hooks judge that */
    SYSCALL_CHANGES_PATH = 1 << 1, /* it makes, moves, removes or truncates, and opens nothing */
    SYSCALL_OPENS = 1 << 2,        /* as an exec does too */
    SYSCALL_MEETS_MODE_FIRST = 1 << 3, /* after its look-up, and before any hook */
    SYSCALL_HAS_FOLDERS = 1 << 4,      /* a descriptor comes before each path */
    SYSCALL_TAKES_ADDRESS = 1 << 5,    /* for a path; its size comes next */
    SYSCALL_TAKES_MESSAGE = 1 << 6,    /* which leads to the address */
    SYSCALL_TAKES_HOW = 1 << 7,        /* which starts with the flags */
};

/* Arguments count from 1, and 0 is for one that the syscall lacks. */
typedef struct {
    __u8 traits;
    __u8 path;
    __u8 second_path;
    __u8 flags;
} SyscallShape;

/* These differ between architectures, so the loader fills them in. */
typedef struct {
    __s32 ftruncate;
    __s32 kill;
    __s32 truncate;
    SyscallShape shapes[MOST_SYSCALLS];
} SyscallNumbers;

typedef enum {
    REPORT_FILE,
    REPORT_NEW_FILE, /* the kernel had not yet looked whether the name is free */
    REPORT_MISSED,   /* a path as typed, where a mode or the PID namespace came before any hook */
    REPORT_FAILED,   /* the same for the report's `error` */
    REPORT_AT_LINK,  /* a path as it read at a symlink */
    REPORT_UNIX,
    REPORT_BOUND, /* an abstract name, which is thereby the call's own */
    REPORT_CONNECT,
    REPORT_LISTEN,
    REPORT_SIGNAL,
    REPORT_SYSCALL,
} ReportKind;

typedef enum {
    CAUSE_NONE, /* it is allowed, and watched */
    CAUSE_PLAN,
    CAUSE_ON_THE_WAY, /* it would move a deny rule */
    CAUSE_LINK,       /* a glob matches the path as it read at a symlink */
    CAUSE_FOREIGN,
    CAUSE_UNREACHABLE,
    CAUSE_TOO_DEEP,
    CAUSE_REPLACED,
    CAUSE_KERNEL_FILES,
    CAUSE_SET_ID,
    CAUSE_DEVICE,
    CAUSE_ROUTING,
    CAUSE_NETLINK,
    CAUSE_COUNT,
} Cause;

/* The executable's path follows, and then the target's, each in the policy's form. */
typedef struct {
    __u64 cgroup; /* a ring may still hold what a killed supervisor has left unread */
    __u32 pid;
    __u16 tally;
    __u16 is_held; /* the process is stopped until the supervisor has read this */
    /* With the texts, the rest tells one report from another. */
    __u64 glob_ends; /* with `machine`, for CAUSE_LINK */
    __u32 address[4];
    __s32 syscall;
    __u32 number; /* a port, the flags of a syscall, or the process that a signal was for */
    __u32 error;
    __u32 second_length; /* of the path that ends the target of a failed rename or link */
    __u16 exe_length;
    __u8 kind;
    __u8 cause;
    __u8 rights;
    __u8 machine;
    __u8 is_udp;
    __u8 signal;
} Report;
