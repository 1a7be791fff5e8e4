/* The one table of syscalls. The seccomp filters are built from it, and the supervisor decodes
 * notifications by it. A syscall that it does not let through goes to the supervisor. */
#pragma once

#include <stdint.h>

#include "policy/manifest/sandbox_types.h"

/* Newer than Debian 12's headers, and the same on every architecture. */
enum {
    NR_CACHESTAT = 451,
    NR_FCHMODAT2 = 452,
    NR_MAP_SHADOW_STACK = 453,
    NR_FUTEX_WAKE = 454,
    NR_FUTEX_WAIT = 455,
    NR_FUTEX_REQUEUE = 456,
    NR_MSEAL = 462,
    NR_SETXATTRAT = 463,
    NR_REMOVEXATTRAT = 466,
    NR_OPEN_TREE_ATTR = 467,
    NR_FILE_SETATTR = 469,
};

/* Syscalls that the kernel runs unasked, from a level up. */
typedef struct {
    const char *purpose;
    Level level;
    const int *numbers;
    size_t count;
} SyscallGroup;

/* Holds where (argument & mask) == value. A mask of 0 always holds. */
typedef struct {
    unsigned argument;
    uint64_t mask;
    uint64_t value;
} Condition;

typedef enum {
    ANSWER_RUN,
    ANSWER_SELDOM,  /* the same, but said by the supervisor: each rule in the filter slows every
                       launch */
    ANSWER_LOOK,    /* the same, unless the broker has to redirect /tmp */
    ANSWER_ABSENT,  /* ENOSYS, on which the caller falls back */
    ANSWER_SUCCESS, /* without doing it */
} Answer;

/* Syscalls whose answer follows from their registers alone. */
typedef struct {
    int number;
    Condition conditions[3];
    Answer answer;
} SyscallRule;

typedef enum {
    ACTION_REFUSE,
    ACTION_OPEN,
    ACTION_OPEN_HOW,
    ACTION_EXEC,
    ACTION_MKDIR,
    ACTION_MKNOD,
    ACTION_SYMLINK,
    ACTION_LINK,
    ACTION_RENAME,
    ACTION_REMOVE,
    ACTION_TRUNCATE,
    ACTION_CHMOD,
    ACTION_CHOWN,
    ACTION_UTIME,
    ACTION_UTIMES,
    ACTION_UTIMENS,
    ACTION_SET_ATTRIBUTE,
    ACTION_SET_ATTRIBUTE_AT,
    ACTION_REMOVE_ATTRIBUTE,
    ACTION_GET_ATTRIBUTE,
    ACTION_SOCKET,
    ACTION_SOCKET_PAIR,
    ACTION_SOCKET_OPTION,
    ACTION_CONNECT,
    ACTION_BIND,
    ACTION_LISTEN,
    ACTION_SENDTO,
    ACTION_SENDMSG,
    ACTION_SENDMMSG,
    ACTION_KILL,
    ACTION_SIGNAL,
    ACTION_SIGNAL_PIDFD,
    ACTION_ADJUST,
    ACTION_PRIORITY,
    ACTION_IOCTL,
    ACTION_FCNTL,
    ACTION_IPC,
    ACTION_SECCOMP,
    ACTION_HANDLER,
    /* These only look. The filter lets them run, unless the broker has to redirect /tmp. */
    ACTION_STAT,
    ACTION_STATX,
    ACTION_ACCESS,
    ACTION_READLINK,
    ACTION_CHDIR,
    ACTION_STATFS,
    ACTION_LIST_ATTRIBUTES,
    ACTION_GROUPS,
    ACTION_COUNT,
    FIRST_LOOKING_ACTION = ACTION_STAT,
} Action;

/* A syscall that the supervisor judges. `shape` has a letter for each argument:
 *   d p  a folder's descriptor and a path      D P  the same for a second file
 *   h    a descriptor that stands for the file f    flags
 *   v w x y  other values, in the order that the action takes them */
typedef struct {
    int number;
    const char *name;
    Action action;
    const char *shape;
    unsigned implied_flags;
    bool needs_naming; /* under an admin tool's `sandbox.syscalls` */
} Syscall;

extern const SyscallGroup SYSCALL_GROUPS[];
extern const size_t SYSCALL_GROUP_COUNT;
extern const SyscallRule SYSCALL_RULES[];
extern const size_t SYSCALL_RULE_COUNT;
/* More of them, for where the LSM programs judge what is then done. */
extern const SyscallRule EBPF_RULES[];
extern const size_t EBPF_RULE_COUNT;
/* And for where Landlock alone judges what is read. */
extern const SyscallRule READING_RULES[];
extern const size_t READING_RULE_COUNT;
extern const Syscall SYSCALLS[];
extern const size_t SYSCALL_COUNT;

/* Whether the ebpf enforcer has the LSM programs judge it. */
bool action_has_lsm_hook(Action action);
/* And whether the supervisor then never sees it, whatever its arguments. */
bool action_runs_on_ebpf(Action action);
/* Whether its result has a file's group, or the caller's. */
bool syscall_shows_groups(int number);
/* Whether a rule that is left to the supervisor lets it run. */
bool syscall_runs_by_rule(int number, const uint64_t *arguments);
/* NULL for one that is simply not on the list. */
const Syscall *syscall_find(int number);
