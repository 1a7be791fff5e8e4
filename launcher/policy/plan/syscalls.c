#include "policy/plan/syscalls.h"

#include <asm/termbits.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/ioctl.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

/* clang-format off */

#ifdef SYS_open /* AArch64 has none of the older forms */
#define OLDER(...) __VA_ARGS__,
#else
#define OLDER(...)
#endif

#define GROUP(purpose, level, ...) \
    {purpose, level, (const int[]){__VA_ARGS__}, COUNT(((const int[]){__VA_ARGS__}))}

const SyscallGroup SYSCALL_GROUPS[] = {
    GROUP("descriptors that it has", LEVEL_READ,
        OLDER(SYS_dup2, SYS_getdents)
        SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_preadv,
        SYS_pwritev, SYS_preadv2, SYS_pwritev2, SYS_lseek, SYS_close, SYS_close_range, SYS_dup,
        SYS_dup3, SYS_getdents64, SYS_sendfile, SYS_splice, SYS_tee, SYS_vmsplice,
        SYS_copy_file_range, SYS_ftruncate, SYS_fallocate, SYS_fsync, SYS_fdatasync,
        SYS_sync_file_range, SYS_fadvise64, SYS_readahead, SYS_flock, NR_CACHESTAT, SYS_io_setup,
        SYS_io_destroy, SYS_io_submit, SYS_io_cancel, SYS_io_getevents, SYS_io_pgetevents),
    GROUP("names and sizes, which are no secret", LEVEL_READ,
        OLDER(SYS_inotify_init)
        SYS_fstatfs, SYS_getcwd, SYS_fchdir, SYS_umask, SYS_flistxattr,
        SYS_inotify_init1, SYS_inotify_add_watch, SYS_inotify_rm_watch, SYS_name_to_handle_at),
    GROUP("pipes and waiting", LEVEL_READ,
        OLDER(SYS_pipe, SYS_poll, SYS_select, SYS_epoll_create, SYS_epoll_wait, SYS_eventfd,
              SYS_signalfd)
        SYS_pipe2, SYS_ppoll, SYS_pselect6, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait,
        SYS_epoll_pwait2, SYS_eventfd2, SYS_signalfd4, SYS_futex, SYS_futex_waitv, NR_FUTEX_WAKE,
        NR_FUTEX_WAIT, NR_FUTEX_REQUEUE),
    GROUP("sockets that are connected or listening", LEVEL_READ,
        SYS_accept, SYS_accept4, SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg, SYS_shutdown,
        SYS_getsockname, SYS_getpeername, SYS_getsockopt),
    GROUP("its own memory", LEVEL_READ,
        SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_msync,
        SYS_mincore, SYS_mlock, SYS_mlock2, SYS_munlock, SYS_mlockall, SYS_munlockall,
        SYS_membarrier, SYS_memfd_create, SYS_mbind, SYS_get_mempolicy, SYS_set_mempolicy,
        SYS_pkey_alloc, SYS_pkey_free, SYS_pkey_mprotect, NR_MSEAL, NR_MAP_SHADOW_STACK),
    GROUP("its own processes and threads", LEVEL_READ,
        OLDER(SYS_fork, SYS_vfork, SYS_getpgrp, SYS_arch_prctl)
        SYS_exit, SYS_exit_group, SYS_wait4, SYS_waitid, SYS_getpid, SYS_getppid, SYS_gettid,
        SYS_getpgid, SYS_setpgid, SYS_getsid, SYS_setsid, SYS_set_tid_address, SYS_set_robust_list,
        SYS_rseq, SYS_pidfd_open, SYS_getrlimit, SYS_setrlimit, SYS_getrusage, SYS_getpriority,
        SYS_ioprio_get, SYS_sched_yield, SYS_sched_getaffinity, SYS_sched_getparam,
        SYS_sched_getattr, SYS_sched_getscheduler, SYS_sched_get_priority_max,
        SYS_sched_get_priority_min, SYS_sched_rr_get_interval, SYS_restart_syscall),
    GROUP("its own signals", LEVEL_READ,
        OLDER(SYS_pause, SYS_alarm)
        SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigpending,
        SYS_rt_sigsuspend, SYS_rt_sigtimedwait, SYS_sigaltstack),
    GROUP("its identity, which it can only narrow", LEVEL_READ,
        SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid, SYS_getresuid, SYS_getresgid,
        SYS_setuid, SYS_setgid, SYS_setreuid, SYS_setregid, SYS_setresuid,
        SYS_setresgid, SYS_setfsuid, SYS_setfsgid, SYS_setgroups, SYS_capget, SYS_capset),
    GROUP("time and the machine", LEVEL_READ,
        OLDER(SYS_time)
        SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday, SYS_times, SYS_nanosleep,
        SYS_clock_nanosleep, SYS_getitimer, SYS_setitimer, SYS_timer_create, SYS_timer_settime,
        SYS_timer_gettime, SYS_timer_getoverrun, SYS_timer_delete, SYS_timerfd_create,
        SYS_timerfd_settime, SYS_timerfd_gettime, SYS_uname, SYS_sysinfo, SYS_getcpu,
        SYS_getrandom),
    GROUP("flushing whole file systems", LEVEL_WRITE, SYS_sync, SYS_syncfs),
};
const size_t SYSCALL_GROUP_COUNT = COUNT(SYSCALL_GROUPS);

/* The kernel reads an int from the lower half alone. */
#define IS(argument, value) {argument, UINT32_MAX, (uint32_t)(value)}
#define IOCTL(request) {SYS_ioctl, {IS(1, request)}}
#define FCNTL(command) {SYS_fcntl, {IS(1, command)}}
#define SELDOM(name, ...) {SYS_##name, {__VA_ARGS__}, ANSWER_SELDOM}
#define SELDOM_IOCTL(request) SELDOM(ioctl, IS(1, request))
#define SELDOM_FCNTL(command) SELDOM(fcntl, IS(1, command))
#define PRCTL(option) SELDOM(prctl, IS(0, option))
#define NEW_NAMESPACES \
    (CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | \
     CLONE_NEWNET)

const SyscallRule SYSCALL_RULES[] = {
    /* No filter can read clone3's flags, and a notified fork could fail with EINTR. */
    {SYS_clone3, .answer = ANSWER_ABSENT},
    /* Only threads share descriptors: the broker relies on that for a process with one thread. */
    {SYS_clone, {{0, NEW_NAMESPACES | CLONE_FILES, 0}}},
    {SYS_clone, {{0, NEW_NAMESPACES | CLONE_THREAD, CLONE_THREAD}}},
    SELDOM(unshare, {0, UINT32_MAX & ~(uint32_t)(CLONE_FILES | CLONE_FS | CLONE_SYSVSEM), 0}),

    /* An O_PATH descriptor gives no access, and whatever is done through it is judged. */
    OLDER({SYS_open, {{1, O_PATH, O_PATH}}, ANSWER_LOOK})
    {SYS_openat, {{2, O_PATH, O_PATH}}, ANSWER_LOOK},

    {SYS_rt_sigaction, {{1, UINT64_MAX, 0}}}, /* it only asks */
    {SYS_fstat}, {SYS_getgroups}, /* but see SYSCALLS */

    {SYS_sendto, {{4, UINT64_MAX, 0}}}, /* with no address */
    SELDOM(socketpair, IS(0, AF_UNIX), {1, 0xf, SOCK_STREAM}),
    SELDOM(socketpair, IS(0, AF_UNIX), {1, 0xf, SOCK_SEQPACKET}),
    {SYS_setsockopt, {IS(1, SOL_SOCKET)}},
    {SYS_setsockopt, {IS(1, IPPROTO_TCP)}},

    {SYS_prlimit64, {IS(0, 0)}},
    SELDOM(get_robust_list, IS(0, 0)),
    SELDOM(personality, IS(0, 0)), SELDOM(personality, IS(0, UINT32_MAX)),

    /* The supervisor could not read the arguments of a process that is not dumpable. Core dumps
     * are off already. */
    {SYS_prctl, {IS(0, PR_SET_DUMPABLE)}, ANSWER_SUCCESS},
    PRCTL(PR_GET_DUMPABLE), PRCTL(PR_SET_NAME), PRCTL(PR_GET_NAME), PRCTL(PR_SET_PDEATHSIG),
    PRCTL(PR_GET_PDEATHSIG), PRCTL(PR_SET_NO_NEW_PRIVS), PRCTL(PR_GET_NO_NEW_PRIVS),
    PRCTL(PR_SET_SECCOMP), PRCTL(PR_GET_SECCOMP), PRCTL(PR_CAPBSET_READ), PRCTL(PR_CAPBSET_DROP),
    PRCTL(PR_CAP_AMBIENT), PRCTL(PR_GET_KEEPCAPS), PRCTL(PR_SET_KEEPCAPS),
    PRCTL(PR_GET_SECUREBITS), PRCTL(PR_SET_TIMERSLACK), PRCTL(PR_GET_TIMERSLACK),
    PRCTL(PR_SET_CHILD_SUBREAPER), PRCTL(PR_GET_CHILD_SUBREAPER), PRCTL(PR_GET_TID_ADDRESS),
    PRCTL(PR_SET_THP_DISABLE), PRCTL(PR_GET_THP_DISABLE), PRCTL(PR_SET_VMA),
    /* It may confine itself further, but a listener of its own would answer before ours. */
    SELDOM(seccomp, {1, SECCOMP_FILTER_FLAG_NEW_LISTENER, 0}),
    SELDOM(landlock_create_ruleset), SELDOM(landlock_add_rule), SELDOM(landlock_restrict_self),

    FCNTL(F_DUPFD), FCNTL(F_DUPFD_CLOEXEC), FCNTL(F_GETFD), FCNTL(F_SETFD), FCNTL(F_GETFL),
    FCNTL(F_GETLK), FCNTL(F_SETLK), FCNTL(F_SETLKW), FCNTL(F_OFD_GETLK), FCNTL(F_OFD_SETLK),
    FCNTL(F_OFD_SETLKW),
    SELDOM_FCNTL(F_GETPIPE_SZ), SELDOM_FCNTL(F_SETPIPE_SZ), SELDOM_FCNTL(F_ADD_SEALS),
    SELDOM_FCNTL(F_GET_SEALS), SELDOM_FCNTL(F_GETOWN), SELDOM_FCNTL(F_GETOWN_EX),
    SELDOM_FCNTL(F_GETSIG), SELDOM_FCNTL(F_GETLEASE),
    /* O_ASYNC on a terminal signals its whole foreground group. */
    {SYS_fcntl, {IS(1, F_SETFL), {2, O_ASYNC, 0}}},

    IOCTL(FIONREAD), IOCTL(FIONBIO), IOCTL(FIOCLEX), IOCTL(TCGETS), IOCTL(TCGETS2), IOCTL(TCSETS),
    IOCTL(TCSETSW), IOCTL(TCSETSF), IOCTL(TIOCGWINSZ), IOCTL(TIOCGPGRP), IOCTL(TIOCSPGRP),
    SELDOM_IOCTL(FIONCLEX), SELDOM_IOCTL(FIOQSIZE), SELDOM_IOCTL(FICLONE),
    SELDOM_IOCTL(FICLONERANGE), SELDOM_IOCTL(FS_IOC_GETFLAGS), SELDOM_IOCTL(FS_IOC_FSGETXATTR),
    SELDOM_IOCTL(TCSETS2), SELDOM_IOCTL(TCSETSW2), SELDOM_IOCTL(TCSETSF2), SELDOM_IOCTL(TCSBRK),
    SELDOM_IOCTL(TCXONC), SELDOM_IOCTL(TCFLSH), SELDOM_IOCTL(TIOCOUTQ), SELDOM_IOCTL(TIOCSWINSZ),
    SELDOM_IOCTL(TIOCGSID), SELDOM_IOCTL(TIOCSCTTY), SELDOM_IOCTL(TIOCNOTTY),
    SELDOM_IOCTL(TIOCGETD), SELDOM_IOCTL(TIOCGPTN), SELDOM_IOCTL(TIOCSPTLCK),
    SELDOM_IOCTL(TIOCGPTPEER), SELDOM_IOCTL(TIOCPKT), SELDOM_IOCTL(SIOCATMARK),
    SELDOM_IOCTL(SIOCGIFCONF), SELDOM_IOCTL(SIOCGIFNAME), SELDOM_IOCTL(SIOCGIFINDEX),
    SELDOM_IOCTL(SIOCGIFFLAGS), SELDOM_IOCTL(SIOCGIFADDR), SELDOM_IOCTL(SIOCGIFNETMASK),
    SELDOM_IOCTL(SIOCGIFBRDADDR), SELDOM_IOCTL(SIOCGIFHWADDR), SELDOM_IOCTL(SIOCGIFMTU),
};
const size_t SYSCALL_RULE_COUNT = COUNT(SYSCALL_RULES);

#define SOCKET_TYPE(type) {1, UINT32_MAX & ~(uint32_t)(SOCK_NONBLOCK | SOCK_CLOEXEC), type}
#define IP_SOCKET(family, type, protocol) \
    {SYS_socket, {IS(0, family), SOCKET_TYPE(type), IS(2, 0)}}, \
    {SYS_socket, {IS(0, family), SOCKET_TYPE(type), IS(2, protocol)}}

#define NOT_SQLITE(number, flags) \
    {number, {{flags, O_NOFOLLOW, 0}}}, {number, {{flags, O_RDWR, 0}}}, \
    {number, {{flags, O_EXCL, O_EXCL}}}

const SyscallRule EBPF_RULES[] = {
    /* Every open but SQLite's, for which the supervisor may have to make a side file first. */
    OLDER({SYS_creat}, NOT_SQLITE(SYS_open, 1))
    NOT_SQLITE(SYS_openat, 2),
    IP_SOCKET(AF_INET, SOCK_STREAM, IPPROTO_TCP), IP_SOCKET(AF_INET, SOCK_DGRAM, IPPROTO_UDP),
    IP_SOCKET(AF_INET6, SOCK_STREAM, IPPROTO_TCP), IP_SOCKET(AF_INET6, SOCK_DGRAM, IPPROTO_UDP),
    {SYS_socket, {IS(0, AF_UNIX)}},
    {SYS_socket, {IS(0, AF_NETLINK), IS(2, NETLINK_ROUTE)}},
    {SYS_socketpair, {IS(0, AF_UNIX)}},
    /* The kernel asks no hook about a second message to the same address. */
    {SYS_sendmmsg, {IS(2, 1)}},
    /* A signal by number comes here, since the PID namespace hides an outside one from the hooks. */
    {SYS_kill, {IS(0, 0)}},
};
const size_t EBPF_RULE_COUNT = COUNT(EBPF_RULES);

#define ONLY_READS(argument) {argument, O_ACCMODE | O_CREAT | O_TRUNC | (O_TMPFILE & ~O_DIRECTORY), O_RDONLY}

const SyscallRule READING_RULES[] = {
    {SYS_openat, {ONLY_READS(2)}},
#ifdef SYS_open
    {SYS_open, {ONLY_READS(1)}},
#endif
};
const size_t READING_RULE_COUNT = COUNT(READING_RULES);

#define CALL(name) SYS_##name, #name
#define NOFOLLOW AT_SYMLINK_NOFOLLOW

const Syscall SYSCALLS[] = {
    {CALL(openat), ACTION_OPEN, "dpfv"},
    {CALL(openat2), ACTION_OPEN_HOW, "dpvw"},
    {CALL(execve), ACTION_EXEC, "p"},
    {CALL(execveat), ACTION_EXEC, "dp--f"},
    {CALL(mkdirat), ACTION_MKDIR, "dpv"},
    {CALL(mknodat), ACTION_MKNOD, "dpvw"},
    {CALL(symlinkat), ACTION_SYMLINK, "vdp"},
    {CALL(linkat), ACTION_LINK, "dpDPf"},
    {CALL(renameat), ACTION_RENAME, "dpDP"},
    {CALL(renameat2), ACTION_RENAME, "dpDPf"},
    {CALL(unlinkat), ACTION_REMOVE, "dpf"},
    {CALL(truncate), ACTION_TRUNCATE, "pv"},
    {CALL(fchmod), ACTION_CHMOD, "hv"},
    {CALL(fchmodat), ACTION_CHMOD, "dpv"},
    {NR_FCHMODAT2, "fchmodat2", ACTION_CHMOD, "dpvf"},
    {CALL(fchown), ACTION_CHOWN, "hvw"},
    {CALL(fchownat), ACTION_CHOWN, "dpvwf"},
    {CALL(utimensat), ACTION_UTIMENS, "dpvf"},
    {CALL(setxattr), ACTION_SET_ATTRIBUTE, "pvwxy"},
    {CALL(lsetxattr), ACTION_SET_ATTRIBUTE, "pvwxy", NOFOLLOW},
    {CALL(fsetxattr), ACTION_SET_ATTRIBUTE, "hvwxy"},
    {NR_SETXATTRAT, "setxattrat", ACTION_SET_ATTRIBUTE_AT, "dpfvwx"},
    {CALL(removexattr), ACTION_REMOVE_ATTRIBUTE, "pv"},
    {CALL(lremovexattr), ACTION_REMOVE_ATTRIBUTE, "pv", NOFOLLOW},
    {CALL(fremovexattr), ACTION_REMOVE_ATTRIBUTE, "hv"},
    {NR_REMOVEXATTRAT, "removexattrat", ACTION_REMOVE_ATTRIBUTE, "dpfv"},
    {CALL(getxattr), ACTION_GET_ATTRIBUTE, "pvwx"},
    {CALL(fgetxattr), ACTION_GET_ATTRIBUTE, "hvwx"},
    {CALL(lgetxattr), ACTION_GET_ATTRIBUTE, "pvwx", NOFOLLOW},
    {CALL(newfstatat), ACTION_STAT, "dpvf"},
    {CALL(statx), ACTION_STATX, "dpfvw"},
    {CALL(faccessat), ACTION_ACCESS, "dpv"},
    {CALL(faccessat2), ACTION_ACCESS, "dpvf"},
    {CALL(readlinkat), ACTION_READLINK, "dpvw", NOFOLLOW},
    {CALL(chdir), ACTION_CHDIR, "p"},
    {CALL(statfs), ACTION_STATFS, "pv"},
    {CALL(listxattr), ACTION_LIST_ATTRIBUTES, "pvw"},
    {CALL(llistxattr), ACTION_LIST_ATTRIBUTES, "pvw", NOFOLLOW},
    /* These two always run, unless the broker has to show the caller's groups. */
    {CALL(fstat), ACTION_STAT, "hv"},
    {CALL(getgroups), ACTION_GROUPS, "vw"},
    OLDER(
    {CALL(open), ACTION_OPEN, "pfv"},
    {CALL(creat), ACTION_OPEN, "pv", O_CREAT | O_WRONLY | O_TRUNC},
    {CALL(mkdir), ACTION_MKDIR, "pv"},
    {CALL(mknod), ACTION_MKNOD, "pvw"},
    {CALL(symlink), ACTION_SYMLINK, "vp"},
    {CALL(link), ACTION_LINK, "pP"},
    {CALL(rename), ACTION_RENAME, "pP"},
    {CALL(unlink), ACTION_REMOVE, "p"},
    {CALL(rmdir), ACTION_REMOVE, "p", AT_REMOVEDIR},
    {CALL(chmod), ACTION_CHMOD, "pv"},
    {CALL(chown), ACTION_CHOWN, "pvw"},
    {CALL(lchown), ACTION_CHOWN, "pvw", NOFOLLOW},
    {CALL(utime), ACTION_UTIME, "pv"},
    {CALL(utimes), ACTION_UTIMES, "pv"},
    {CALL(futimesat), ACTION_UTIMES, "dpv"},
    {CALL(stat), ACTION_STAT, "pv"},
    {CALL(lstat), ACTION_STAT, "pv", NOFOLLOW},
    {CALL(access), ACTION_ACCESS, "pv"},
    {CALL(readlink), ACTION_READLINK, "pvw", NOFOLLOW})

    {CALL(socket), ACTION_SOCKET, "vwx"},
    {CALL(socketpair), ACTION_SOCKET_PAIR, "vwxy"},
    {CALL(setsockopt), ACTION_SOCKET_OPTION, "hvw"},
    {CALL(connect), ACTION_CONNECT, "hvw"},
    {CALL(bind), ACTION_BIND, "hvw"},
    {CALL(listen), ACTION_LISTEN, "hv"},
    {CALL(sendto), ACTION_SENDTO, "hxyfvw"},
    {CALL(sendmsg), ACTION_SENDMSG, "hvf"},
    {CALL(sendmmsg), ACTION_SENDMMSG, "hvwf"},

    {CALL(kill), ACTION_KILL, "vw"},
    {CALL(tkill), ACTION_SIGNAL, "vw"},
    {CALL(tgkill), ACTION_SIGNAL, "v-w"},
    {CALL(rt_sigqueueinfo), ACTION_SIGNAL, "vw"},
    {CALL(rt_tgsigqueueinfo), ACTION_SIGNAL, "v-w"},
    {CALL(pidfd_send_signal), ACTION_SIGNAL_PIDFD, "hw"},
    {CALL(prlimit64), ACTION_ADJUST, "v"},
    {CALL(sched_setaffinity), ACTION_ADJUST, "v"},
    {CALL(sched_setscheduler), ACTION_ADJUST, "v"},
    {CALL(sched_setparam), ACTION_ADJUST, "v"},
    {CALL(sched_setattr), ACTION_ADJUST, "v"},
    {CALL(setpriority), ACTION_PRIORITY, "wv"},
    {CALL(ioprio_set), ACTION_PRIORITY, "wv", .needs_naming = true},

    {CALL(ioctl), ACTION_IOCTL, "hv"},
    {CALL(fcntl), ACTION_FCNTL, "hwv"},
    {CALL(rt_sigaction), ACTION_HANDLER, "-v"},
    {CALL(seccomp), ACTION_SECCOMP, "--v"},
    /* These keys and names are the host's, unless the call has an IPC namespace. */
    {CALL(shmget), ACTION_IPC, ""}, {CALL(shmat), ACTION_IPC, ""}, {CALL(shmdt), ACTION_IPC, ""},
    {CALL(shmctl), ACTION_IPC, ""}, {CALL(semget), ACTION_IPC, ""}, {CALL(semop), ACTION_IPC, ""},
    {CALL(semtimedop), ACTION_IPC, ""}, {CALL(semctl), ACTION_IPC, ""},
    {CALL(msgget), ACTION_IPC, ""}, {CALL(msgsnd), ACTION_IPC, ""}, {CALL(msgrcv), ACTION_IPC, ""},
    {CALL(msgctl), ACTION_IPC, ""}, {CALL(mq_open), ACTION_IPC, ""},
    {CALL(mq_unlink), ACTION_IPC, ""}, {CALL(mq_timedsend), ACTION_IPC, ""},
    {CALL(mq_timedreceive), ACTION_IPC, ""}, {CALL(mq_notify), ACTION_IPC, ""},
    {CALL(mq_getsetattr), ACTION_IPC, ""},
    /* Recent ones that no honest program merely tries. */
    {NR_OPEN_TREE_ATTR, "open_tree_attr", ACTION_REFUSE, ""},
    {NR_FILE_SETATTR, "file_setattr", ACTION_REFUSE, ""},
};
const size_t SYSCALL_COUNT = COUNT(SYSCALLS);

/* clang-format on */

const Syscall *syscall_find(int number)
{
    for (const Syscall *call = SYSCALLS; call < SYSCALLS + SYSCALL_COUNT; call++)
        if (call->number == number)
            return call;
    return NULL;
}

bool action_has_lsm_hook(Action action)
{
    static const bool USES_EBPF[ACTION_COUNT] = {
        [ACTION_OPEN] = true,         [ACTION_OPEN_HOW] = true, [ACTION_EXEC] = true,
        [ACTION_MKDIR] = true,        [ACTION_MKNOD] = true,    [ACTION_SYMLINK] = true,
        [ACTION_LINK] = true,         [ACTION_RENAME] = true,   [ACTION_REMOVE] = true,
        [ACTION_TRUNCATE] = true,     [ACTION_CONNECT] = true,  [ACTION_BIND] = true,
        [ACTION_LISTEN] = true,       [ACTION_SENDTO] = true,   [ACTION_SENDMSG] = true,
        [ACTION_SIGNAL_PIDFD] = true,
    };
    return USES_EBPF[action];
}

bool action_runs_on_ebpf(Action action)
{
    return action_has_lsm_hook(action) && action != ACTION_OPEN;
}

bool syscall_shows_groups(int number)
{
    const Syscall *call = syscall_find(number);
    return call && (call->action == ACTION_STAT || call->action == ACTION_STATX ||
                    call->action == ACTION_GROUPS);
}

static bool holds(const Condition *condition, const uint64_t *arguments)
{
    return (arguments[condition->argument] & condition->mask) == condition->value;
}

bool syscall_runs_by_rule(int number, const uint64_t *arguments)
{
    for (const SyscallRule *rule = SYSCALL_RULES; rule < SYSCALL_RULES + SYSCALL_RULE_COUNT; rule++)
        if (rule->number == number && rule->answer == ANSWER_SELDOM &&
            holds(&rule->conditions[0], arguments) && holds(&rule->conditions[1], arguments) &&
            holds(&rule->conditions[2], arguments))
            return true;
    return false;
}
