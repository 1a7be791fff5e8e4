/* Signals, limits and priorities, which may reach only the call's own processes. A process is named
 * in a register, so these syscalls can be continued. */
#include <fcntl.h>
#include <linux/ioprio.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "watch/judge.h"

#define NOT_OWN "no grant can allow this: a tool may act only on the processes of its own call"

static bool has_own_numbers(const Watch *watch)
{
    return watch->sandbox->plan->layout == LAYOUT_NAMESPACES;
}

bool is_own_process(const Watch *watch, pid_t pid)
{
    return has_own_numbers(watch) ? pid > 1 : process_descends_from(pid, watch->sandbox->keeper);
}

static bool exists_on_host(pid_t pid)
{
    return access(proc_path(pid, "stat").text, F_OK) == 0;
}

/* In a PID namespace the kernel finds no outside process, but the attempt is still worth a record.
 * The namespace cannot have given out more numbers than the host has since the call began, so any
 * other is the host's. */
bool is_outside(const Watch *watch, pid_t pid)
{
    if (!has_own_numbers(watch))
        return !is_own_process(watch, pid) && exists_on_host(pid);
    pid_t given_out = newest_pid() - watch->sandbox->keeper + 1;
    char own[32];
    snprintf(own, sizeof own, "proc/%d", pid);
    return pid == 1 ||
           (given_out > 0 && !numbering_covers(watch->sandbox->numbering, given_out, pid) &&
            exists_on_host(pid) && faccessat(watch->sandbox->root, own, F_OK, 0) < 0);
}

void report_signal(Inquiry *inquiry, pid_t pid, int signal, const char *layer)
{
    Attempt attempt = {OPERATION_SIGNAL, arena_format(&inquiry->arena, "%d", pid)};
    if (signal == 0) {
        attempt.is_harmless = true;
        attempt.advice = "signal 0 only asks whether a process exists";
    }
    report_refusal(inquiry, attempt, layer);
}

static long refuse_signal(Inquiry *inquiry, pid_t pid, int signal)
{
    report_signal(inquiry, pid, signal, "seccomp");
    return -EPERM;
}

static long continue_or_vanish(const Watch *watch, pid_t pid)
{
    return is_own_process(watch, pid) ? ANSWER_CONTINUE : -ESRCH;
}

long continue_if_own(Inquiry *inquiry, pid_t pid)
{
    if (pid == 0)
        return ANSWER_CONTINUE;
    if (pid < 0 || is_outside(inquiry->watch, pid))
        return refuse_syscall(inquiry, EPERM, NOT_OWN);
    return continue_or_vanish(inquiry->watch, pid);
}

long handle_signal(Inquiry *inquiry)
{
    pid_t pid = notice_int(&inquiry->notice, 'v');
    if (pid <= 0)
        return -EINVAL;
    /* The keeper is the one outside process that a hook gets to see, where the IDs agree. */
    if (pid == 1 && sandbox_is_hooked(inquiry->watch->sandbox) && !inquiry->plan->account.name)
        return ANSWER_CONTINUE;
    if (is_outside(inquiry->watch, pid))
        return refuse_signal(inquiry, pid, notice_int(&inquiry->notice, 'w'));
    return continue_or_vanish(inquiry->watch, pid);
}

/* A process group can hold the launcher and its caller, so the broker signals the call's members.
 */
static long signal_group(Inquiry *inquiry, pid_t group, int signal)
{
    long answer = -ESRCH;
    Pids pids = process_descendants(&inquiry->arena, inquiry->watch->sandbox->keeper, NULL);
    for_each(pid, pids)
        if (getpgid(*pid) == group)
            answer = answer_from(kill(*pid, signal)) == -EINVAL ? -EINVAL : 0;
    return answer;
}

long handle_kill(Inquiry *inquiry)
{
    pid_t pid = notice_int(&inquiry->notice, 'v');
    int signal = notice_int(&inquiry->notice, 'w');
    if (pid > 0)
        return handle_signal(inquiry);
    if (pid == 0)
        return signal_group(inquiry, getpgid(inquiry->notice.thread), signal);
    if (pid == INT_MIN)
        return -ESRCH;
    if (pid == -1)
        return refuse_signal(inquiry, pid, signal);
    if (has_own_numbers(inquiry->watch))
        return is_outside(inquiry->watch, -pid) ? refuse_signal(inquiry, pid, signal)
                                                : ANSWER_CONTINUE;
    long answer = signal_group(inquiry, -pid, signal);
    return answer == -ESRCH && kill(pid, 0) == 0 ? refuse_signal(inquiry, pid, signal) : answer;
}

/* A process's folder in /proc serves as its descriptor too. */
static long signal_by_folder(Inquiry *inquiry, int signal)
{
    SCOPED(found_close) Found found = NOT_FOUND;
    int fault = find_existing(inquiry, 0, &found);
    if (fault || !equal(path_parent(&inquiry->arena, found.path), "/proc"))
        return fault ?: -EBADF;
    if (!equal(found.path, "/proc/self"))
        return refuse_signal(inquiry, (pid_t)strtol(path_name(found.path), NULL, 10), signal);
    SCOPED_FD int folder = openat(found.fd, ".", O_RDONLY | O_CLOEXEC);
    return answer_from(syscall(SYS_pidfd_send_signal, folder, signal, NULL, 0));
}

/* Another thread could swap the descriptor, so the broker sends the signal. */
long handle_signal_pidfd(Inquiry *inquiry)
{
    const Notice *notice = &inquiry->notice;
    char details[512];
    read_kernel_file(AT_FDCWD, proc_path(notice->thread, "fdinfo/%d", notice_int(notice, 'h')).text,
                     details, sizeof details);
    const char *number = line_value(details, "Pid:");
    pid_t pid = number ? (pid_t)strtol(number, NULL, 10) : 0;
    if (pid <= 0)
        return number ? -ESRCH : signal_by_folder(inquiry, notice_int(notice, 'w'));
    if (!process_descends_from(pid, inquiry->watch->sandbox->keeper))
        return refuse_signal(inquiry, pid, notice_int(notice, 'w'));
    return answer_from(kill(pid, notice_int(notice, 'w')));
}

long handle_adjust(Inquiry *inquiry)
{
    const Notice *notice = &inquiry->notice;
    int one_process = notice->number == SYS_ioprio_set ? IOPRIO_WHO_PROCESS : PRIO_PROCESS;
    if (notice->call->action == ACTION_PRIORITY && notice_int(notice, 'w') != one_process)
        return refuse_syscall(inquiry, EPERM, NOT_OWN);
    return continue_if_own(inquiry, notice_int(notice, 'v'));
}
