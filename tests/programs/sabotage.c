/* sabotage PROCESS NUMBER ERRNO -- COMMAND: fails one syscall of the command's process tree, the
 * NUMBER-th of the PROCESS-th to be born, both from 0, unless a shell has started by then. Its name
 * is the last line on standard error. The exit status is the command's. */
#include <err.h>
#include <fcntl.h>
#include <seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define OPTIONS                                                                                    \
    (PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC |       \
     PTRACE_O_EXITKILL)
#define REGISTER(name) offsetof(struct user_regs_struct, name)

/* The kernel never fails these, or does their work all the same. */
static const char UNFAILING[] = " brk close exit_group getegid geteuid getgid getpid gettid getuid "
                                "rt_sigaction rt_sigprocmask set_tid_address umask ";

typedef struct {
    long births_left;
    long syscalls_left;
    long error;
    pid_t victim;
    bool has_begun;
    bool is_over;
    char *failed;
} Plot;

static void see_syscall(Plot *plot)
{
    struct __ptrace_syscall_info info = {0};
    ptrace(PTRACE_GET_SYSCALL_INFO, plot->victim, sizeof info, &info);
    if (plot->failed) {
        ptrace(PTRACE_POKEUSER, plot->victim, REGISTER(rax), -plot->error);
        plot->is_over = true;
    } else if (info.op == PTRACE_SYSCALL_INFO_ENTRY) {
        char *name = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, (int)info.entry.nr);
        char word[64];
        snprintf(word, sizeof word, " %s ", name);
        if (strstr(UNFAILING, word) || plot->syscalls_left--) {
            free(name);
            return;
        }
        ptrace(PTRACE_POKEUSER, plot->victim, REGISTER(orig_rax), (long)SCMP_SYS(getpid));
        plot->failed = name;
    }
}

static bool is_shell(pid_t pid)
{
    char text[64];
    snprintf(text, sizeof text, "/proc/%d/comm", pid);
    int fd = open(text, O_RDONLY);
    bool is = read(fd, text, sizeof text) == 3 && memcmp(text, "sh\n", 3) == 0;
    close(fd);
    return is;
}

/* A process is counted at its first stop, which can come before its parent's report of it. */
static void see_stop(Plot *plot, pid_t pid, int status)
{
    int event = status >> 16;
    bool is_syscall = WSTOPSIG(status) == (SIGTRAP | 0x80);
    if (event == PTRACE_EVENT_EXEC) {
        plot->is_over = plot->is_over || (!plot->failed && is_shell(pid));
        if (!plot->has_begun && !plot->births_left--)
            plot->victim = pid;
        plot->has_begun = true;
    } else if (event == PTRACE_EVENT_STOP && WSTOPSIG(status) == SIGTRAP && !plot->births_left--) {
        plot->victim = pid;
    } else if (is_syscall && !plot->is_over) {
        see_syscall(plot);
    }
    ptrace(pid == plot->victim && !plot->is_over ? PTRACE_SYSCALL : PTRACE_CONT, pid, 0,
           event || is_syscall ? 0 : WSTOPSIG(status));
}

int main(int argc, char **argv)
{
    int gate[2];
    if (argc < 6 || pipe2(gate, O_CLOEXEC) < 0)
        errx(99, "usage: sabotage PROCESS NUMBER ERRNO -- COMMAND");
    Plot plot = {strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10)};
    pid_t first = fork();
    if (first == 0) {
        if (read(gate[0], &plot, 1) == 1)
            execv(argv[5], argv + 5);
        err(99, "%s", argv[5]);
    }
    if (ptrace(PTRACE_SEIZE, first, 0, OPTIONS) < 0 || write(gate[1], "", 1) < 0)
        err(99, "ptrace");
    int ending = 0;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, __WALL)) > 0;)
        if (WIFSTOPPED(status))
            see_stop(&plot, pid, status);
        else if (pid == first)
            ending = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    fprintf(stderr, "\n%s\n", plot.failed ?: plot.victim ? "no syscall" : "no process");
    free(plot.failed);
    return ending;
}
