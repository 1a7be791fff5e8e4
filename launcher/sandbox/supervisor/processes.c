/* Signals, limits and priorities, which may reach only the call's own processes. A process is named
 * in a register, so these syscalls can be continued. */
#include <fcntl.h>
#include <linux/ioprio.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/path.h"
#include "base/process.h"
#include "base/strings.h"
#include "sandbox/supervisor/judge.h"

#define NOT_OWN "no grant can allow this: a tool may act only on the processes of its own call"

void report_signal(PendingSyscall *pending, pid_t pid, int signal, const char *layer)
{
    Attempt attempt = {OPERATION_SIGNAL, arena_format(&pending->arena, "%d", pid)};
    if (signal == 0) {
        attempt.is_harmless = true;
        attempt.advice = "signal 0 only asks whether a process exists";
    }
    report_refusal(pending, attempt, layer);
}

static long refuse_signal(PendingSyscall *pending, pid_t pid, int signal)
{
    report_signal(pending, pid, signal, "seccomp");
    return -EPERM;
}

static long continue_or_vanish(const Supervisor *supervisor, pid_t pid)
{
    return is_own_process(supervisor, pid) ? ANSWER_CONTINUE : -ESRCH;
}

long continue_if_own(PendingSyscall *pending, pid_t pid)
{
    if (pid == 0)
        return ANSWER_CONTINUE;
    if (pid < 0 || is_outside(pending->supervisor, pid))
        return refuse_syscall(pending, EPERM, NOT_OWN);
    return continue_or_vanish(pending->supervisor, pid);
}

long handle_signal(PendingSyscall *pending)
{
    pid_t pid = notification_int(&pending->notification, 'v');
    if (pid <= 0)
        return -EINVAL;
    /* The keeper is the one outside process that a hook gets to see, where the IDs agree. */
    if (pid == 1 && sandbox_uses_ebpf(pending->supervisor->sandbox) && !pending->plan->account.name)
        return ANSWER_CONTINUE;
    if (is_outside(pending->supervisor, pid))
        return refuse_signal(pending, pid, notification_int(&pending->notification, 'w'));
    return continue_or_vanish(pending->supervisor, pid);
}

/* A process group can hold the launcher and its caller, so the broker signals the call's members.
 */
static long signal_group(PendingSyscall *pending, pid_t group, int signal)
{
    long answer = -ESRCH;
    Pids pids = process_descendants(&pending->arena, pending->supervisor->sandbox->keeper, NULL);
    for_each(pid, pids)
        if (getpgid(*pid) == group)
            answer = answer_from(kill(*pid, signal)) == -EINVAL ? -EINVAL : 0;
    return answer;
}

long handle_kill(PendingSyscall *pending)
{
    pid_t pid = notification_int(&pending->notification, 'v');
    int signal = notification_int(&pending->notification, 'w');
    if (pid > 0)
        return handle_signal(pending);
    if (pid == 0)
        return signal_group(pending, getpgid(pending->notification.thread), signal);
    if (pid == INT_MIN)
        return -ESRCH;
    if (pid == -1)
        return refuse_signal(pending, pid, signal);
    if (has_own_numbers(pending->supervisor))
        return is_outside(pending->supervisor, -pid) ? refuse_signal(pending, pid, signal)
                                                     : ANSWER_CONTINUE;
    long answer = signal_group(pending, -pid, signal);
    return answer == -ESRCH && (kill(pid, 0) == 0 || errno == EPERM)
               ? refuse_signal(pending, pid, signal)
               : answer;
}

/* A process's folder in /proc serves as its descriptor too. */
static long signal_by_folder(PendingSyscall *pending, int signal)
{
    SCOPED(found_close) Found found = NOT_FOUND;
    int fault = find_existing(pending, 0, &found);
    if (fault || !equal(path_parent(&pending->arena, found.path), "/proc"))
        return fault ?: -EBADF;
    if (!equal(found.path, "/proc/self"))
        return refuse_signal(pending, (pid_t)strtol(path_name(found.path), NULL, 10), signal);
    SCOPED_FD int folder = openat(found.fd, ".", O_RDONLY | O_CLOEXEC);
    return answer_from(syscall(SYS_pidfd_send_signal, folder, signal, NULL, 0));
}

/* Another thread could swap the descriptor, so the broker sends the signal. */
long handle_signal_pidfd(PendingSyscall *pending)
{
    const Notification *notification = &pending->notification;
    char details[512];
    read_kernel_file(
        AT_FDCWD,
        proc_path(notification->thread, "fdinfo/%d", notification_int(notification, 'h')).text,
        details, sizeof details);
    const char *number = line_value(details, "Pid:");
    pid_t pid = number ? (pid_t)strtol(number, NULL, 10) : 0;
    if (pid <= 0)
        return number ? -ESRCH : signal_by_folder(pending, notification_int(notification, 'w'));
    if (!process_descends_from(pid, pending->supervisor->sandbox->keeper))
        return refuse_signal(pending, pid, notification_int(notification, 'w'));
    return answer_from(kill(pid, notification_int(notification, 'w')));
}

long handle_adjust(PendingSyscall *pending)
{
    const Notification *notification = &pending->notification;
    int one_process = notification->number == SYS_ioprio_set ? IOPRIO_WHO_PROCESS : PRIO_PROCESS;
    if (notification->call->action == ACTION_PRIORITY &&
        notification_int(notification, 'w') != one_process)
        return refuse_syscall(pending, EPERM, NOT_OWN);
    return continue_if_own(pending, notification_int(notification, 'v'));
}
