/* All that a supervisor, a keeper, a guard and its dialer may do once the tool is under way. None
 * can run a program, start a process, change its IDs or capabilities, or touch a namespace or a
 * mount. */
#pragma once

#include <fcntl.h>
#include <linux/bpf.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "policy/plan/syscalls.h"

/* clang-format off */
#define ANY(name) {SYS_##name}
#define ONLY(name, argument, value) {SYS_##name, {{argument, UINT32_MAX, (uint32_t)(value)}}}
#define THREAD_ONLY (CLONE_THREAD | CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | \
                     CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET)

static const SyscallRule COMMON_SYSCALLS[] = {
    /* Memory, threads and time. */
    ANY(brk), ANY(mmap), ANY(munmap), ANY(mremap), ANY(mprotect), ANY(madvise), ANY(futex),
    ANY(rseq), ANY(set_robust_list), ANY(sigaltstack), ANY(sched_yield), ANY(sched_getaffinity),
    ANY(exit), ANY(exit_group), ANY(restart_syscall), ANY(clock_gettime), ANY(clock_nanosleep),
    ANY(getrandom), ANY(getpid), ANY(gettid), ANY(rt_sigaction), ANY(rt_sigprocmask),
    ANY(rt_sigreturn), {SYS_clone, {{0, THREAD_ONLY, CLONE_THREAD}}},
    /* The descriptors that it has. */
    ANY(read), ANY(pread64), ANY(write), ANY(close), ANY(ppoll), ANY(recvmsg), ANY(shutdown),
    ANY(fstat), ANY(newfstatat),
#ifdef SYS_poll /* not on AArch64 */
    ANY(poll),
#endif
};

/* A guard can open no file and make no connection. It takes SQLite's locks. */
static const SyscallRule GUARD_SYSCALLS[] = {
    ONLY(fcntl, 1, F_GETLK), ONLY(fcntl, 1, F_SETLK), ONLY(setsockopt, 2, SO_LINGER),
};

/* What connecting takes, and the name service's modules. It can change no file. */
static const SyscallRule DIALER_SYSCALLS[] = {
    {SYS_openat, {{2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY}}}, ANY(lseek), ANY(fcntl),
    ANY(readlinkat), ANY(faccessat), ANY(uname), ANY(socket), ANY(connect), ANY(bind), ANY(getsockname),
    ANY(getsockopt), ANY(setsockopt), ANY(sendto), ANY(sendmsg), ANY(sendmmsg), ANY(recvfrom),
    ONLY(ioctl, 1, FIONREAD), ANY(epoll_create1), ANY(epoll_ctl), ANY(epoll_pwait),
    ANY(timerfd_create), ANY(timerfd_settime), ANY(getuid), ANY(geteuid),
#ifdef SYS_poll
    ANY(access), ANY(readlink), ANY(epoll_wait),
#endif
};

/* For the supervisor and the keeper. */
static const SyscallRule WATCHING_SYSCALLS[] = {
    /* More descriptors, and reading /proc. */
    ANY(close_range), ANY(fcntl), ANY(lseek), ANY(sendmsg), ANY(openat), ANY(getdents64),
    ANY(fstatfs), ANY(readlinkat), ANY(umask), ANY(bind),
    /* The tool's processes. */
    ANY(kill), ANY(wait4), ANY(getpgid),
#ifdef SYS_poll
    ANY(open), ANY(stat), ANY(lstat), ANY(readlink),
#endif
};

static const SyscallRule KEEPER_SYSCALLS[] = {
    ANY(rt_sigtimedwait), ANY(getrusage), ANY(sysinfo), ANY(shmctl),
    /* For bind.c. */
    ANY(fchdir), ANY(landlock_create_ruleset), ANY(landlock_add_rule), ANY(landlock_restrict_self),
    ONLY(prctl, 0, PR_SET_NO_NEW_PRIVS),
};

static const SyscallRule SUPERVISOR_SYSCALLS[] = {
    /* Notifications, whose ioctls are of the type '!', and the tool's memory and descriptors. */
    {SYS_ioctl, {{1, 0xff00, '!' << 8}}}, ONLY(ioctl, 1, FIONREAD), ANY(process_vm_readv),
    ANY(process_vm_writev), ANY(pidfd_open), ANY(pidfd_getfd), ANY(prlimit64), ANY(ptrace),
    ANY(waitid), ANY(signalfd4), ANY(tkill), ANY(tgkill), ANY(pidfd_send_signal),
    ANY(sched_setaffinity), ANY(getcpu), ANY(getsid), ANY(geteuid), ANY(getegid), ANY(getgid),
    ANY(getgroups), ANY(capget),
    /* The broker's work on files. */
    ANY(openat2), ANY(statx), ANY(faccessat), ANY(faccessat2), ANY(mkdirat), ANY(mknodat),
    ANY(symlinkat), ANY(linkat), ANY(renameat), ANY(renameat2), ANY(unlinkat), ANY(truncate),
    ANY(ftruncate), ANY(fchmod), ANY(fchmodat), ANY(fchown), ANY(fchownat), ANY(utimensat),
    ANY(getxattr), ANY(listxattr), ANY(setxattr), ANY(removexattr), ANY(memfd_create), ANY(statfs),
    /* And on sockets. */
    ANY(socket), ANY(socketpair), ANY(connect), ANY(listen), ANY(getsockname), ANY(getpeername),
    ANY(getsockopt), ANY(setsockopt), ANY(accept4),
    /* The rings of the LSM programs. */
    ONLY(bpf, 0, BPF_OBJ_GET_INFO_BY_FD), ANY(epoll_ctl),
#ifdef SYS_poll
    ANY(access), ANY(chmod),
#endif
};
/* clang-format on */
