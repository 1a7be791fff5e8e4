#include "sandbox/supervisor/tracer.h"

#include <linux/major.h>
#include <poll.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/process.h"
#include "base/signals.h"
#include "sandbox/broker/jobs.h"
#include "sandbox/setup/filter.h"
#include "sandbox/supervisor/registers.h"

#define OPTIONS                                                                                    \
    (PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC |         \
     PTRACE_O_TRACESYSGOOD)
#define SYSCALL_STOP (SIGTRAP | 0x80)
#define ERESTARTNOHAND 514    /* restart, unless a handler runs */
#define ONLY_TRACEES __WCLONE /* a wait then passes over the supervisor's own children */

enum {
    LOOK_INTERVAL_MS = 2,
    MOST_STOPS_AT_ONCE = 64,
    MOST_LISTINGS = 8,
};

typedef enum {
    STEP_NONE,
    STEP_TO_HANDLER, /* a signal has interrupted `entry` */
    STEP_TO_REST,    /* the rest of a transfer is about to begin */
    STEP_IN_REST,
} Step;

typedef struct Tracee {
    pid_t thread;   /* 0 for a free place */
    int continued;  /* its latest syscall, if that may block */
    bool may_block; /* and nobody has looked yet */
    bool is_blocked;
    bool has_waited_anew;
    Step step;
    Registers registers; /* as the step began */
    SyscallEntry entry;
} Tracee;

static Tracee *find(const Tracer *tracer, pid_t thread)
{
    for_each(tracee, tracer->tracees)
        if (tracee->thread == thread)
            return tracee;
    return NULL;
}

/* A free place serves again, or a shell that forks for days would fill the arena. */
static Tracee *add(Tracer *tracer, pid_t thread)
{
    if (!find(tracer, 0))
        list_add(&tracer->arena, &tracer->tracees, (Tracee){0});
    Tracee *tracee = find(tracer, 0);
    tracee->thread = thread;
    return tracee;
}

static void forget(Tracer *tracer, pid_t thread)
{
    Tracee *tracee = find(tracer, thread);
    if (tracee)
        *tracee = (Tracee){0};
}

static bool seize(Tracer *tracer, pid_t thread)
{
    return ptrace(PTRACE_SEIZE, thread, 0, OPTIONS) == 0 && add(tracer, thread);
}

/* A thread that is not traced yet can start another meanwhile. */
static bool seize_process(Tracer *tracer, pid_t caller)
{
    SCOPED(arena_free) Arena arena = {0};
    if (tracer->stops < 0) {
        sigset_t children;
        sigemptyset(&children);
        sigaddset(&children, SIGCHLD);
        tracer->stops = signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK);
    }
    if (tracer->stops < 0 || !seize(tracer, caller))
        return false;
    bool has_found_more = true;
    for (int i = 0; has_found_more && i < MOST_LISTINGS; i++) {
        Pids threads = numbered_entries(&arena, proc_path(caller, "task").text);
        has_found_more = false;
        for_each(thread, threads)
            has_found_more |= *thread != caller && seize(tracer, *thread);
    }
    return true;
}

/* A thread has one tracer, so a tool that may be a debugger keeps that place. */
void tracer_see_handler(Tracer *tracer, const Notification *notification)
{
    struct {
        sighandler_t handler;
        unsigned long flags;
    } action;
    if (find(tracer, notification->thread) ||
        notification_read(notification, notification_value(notification, 'v'), &action,
                          sizeof action) ||
        action.handler == SIG_DFL || action.handler == SIG_IGN || (action.flags & SA_RESTART) ||
        !notification_is_valid(notification))
        return;
    if (plan_names_syscall(tracer->sandbox->plan, SYS_ptrace) ||
        !seize_process(tracer, notification->thread))
        tracer->was_refused |= notification_is_valid(notification);
}

/* What may block of the others is a job. */
static bool may_block_when_continued(const Notification *notification)
{
    Action action = notification->call ? notification->call->action : ACTION_REFUSE;
    return action == ACTION_REFUSE || action == ACTION_IPC || action == ACTION_IOCTL ||
           action == ACTION_CONNECT || action == ACTION_SENDTO || action == ACTION_SENDMSG ||
           action == ACTION_SENDMMSG;
}

/* The kernel numbers the notifications in turn, those that a signal takes back too. */
void tracer_see_answer(Tracer *tracer, const Notification *notification, long answer)
{
    tracer->may_have_failed |= tracer->was_refused && notification->id != tracer->next_id;
    tracer->next_id = notification->id + 1;
    Tracee *tracee = find(tracer, notification->thread);
    if (!tracee)
        return;
    tracee->is_blocked = false;
    tracee->continued = notification->number;
    tracee->may_block = answer == ANSWER_CONTINUE && may_block_when_continued(notification);
    if (tracee->may_block && !tracer->next_look_us)
        tracer->next_look_us = monotonic_us() + LOOK_INTERVAL_MS * UINT64_C(1000);
}

void tracer_see_blocked(void *tracer, pid_t thread)
{
    Tracee *tracee = find(tracer, thread);
    if (tracee)
        tracee->is_blocked = true;
}

/* A thread that sleeps in the same syscall, while no notification waits, has not come out of it. */
static void look_at(const Tracer *tracer, Tracee *tracee)
{
    Sleep sleep;
    if (!process_sleep(tracee->thread, &sleep))
        return;
    bool is_same = sleep.syscall == tracee->continued;
    tracee->is_blocked =
        is_same && poll(&(struct pollfd){tracer->sandbox->listener, POLLIN}, 1, 0) == 0;
    tracee->may_block = is_same && !tracee->is_blocked;
}

int tracer_tend(Tracer *tracer)
{
    uint64_t now = tracer->next_look_us ? monotonic_us() : 0;
    if (now && now >= tracer->next_look_us) {
        tracer->next_look_us = 0;
        for_each(tracee, tracer->tracees) {
            if (tracee->may_block)
                look_at(tracer, tracee);
            if (tracee->may_block)
                tracer->next_look_us = now + LOOK_INTERVAL_MS * UINT64_C(1000);
        }
    }
    return tracer->next_look_us ? LOOK_INTERVAL_MS : -1;
}

static bool ignores(pid_t thread, int signal)
{
    ProcessStatus status;
    return process_status(thread, &status) && (status.ignored_signals >> (signal - 1) & 1);
}

/* Each restart begins a timeout anew, and so many of them could put it off for ever. An event loop
 * expects EINTR anyway. */
static bool may_wait_anew(Tracee *tracee)
{
    const SyscallEntry *entry = &tracee->entry;
    bool is_timed = entry->nr == SYS_epoll_pwait2 ? entry->args[3] : (int)entry->args[3] > 0;
    bool is_epoll = entry->nr == SYS_epoll_pwait || entry->nr == SYS_epoll_pwait2;
#ifdef SYS_epoll_wait
    is_epoll |= entry->nr == SYS_epoll_wait;
#endif
    return !is_epoll || !is_timed || (tracee->has_waited_anew = !tracee->has_waited_anew);
}

static bool is_memory_device(pid_t thread, uint64_t fd)
{
    struct stat status;
    return stat(proc_path(thread, "fd/%d", (int)fd).text, &status) == 0 &&
           S_ISCHR(status.st_mode) && major(status.st_rdev) == MEM_MAJOR;
}

/* Whether only a signal makes it return before it has moved all of its bytes. */
static bool moves_all(const Tracee *tracee)
{
    const SyscallEntry *entry = &tracee->entry;
    return entry->nr == SYS_write || entry->nr == SYS_sendto ||
           (entry->nr == SYS_recvfrom &&
            (entry->args[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL) ||
           (entry->nr == SYS_read && is_memory_device(tracee->thread, entry->args[0]));
}

/* The kernel drops a signal that a process ignores, unless that is traced. Then it wakes the
 * thread, and so fails a wait or cuts a transfer short. */
static void undo_waking(Tracee *tracee, long result, int signal)
{
    const SyscallEntry *entry = &tracee->entry;
    bool is_short = result > 0 && (uint64_t)result < entry->args[2] && moves_all(tracee);
    if (!(is_short || result == -EINTR) || !ignores(tracee->thread, signal) ||
        !may_wait_anew(tracee))
        return;
    Registers again = tracee->registers;
    registers_set_result(&again, -ERESTARTNOHAND);
    if (is_short) {
        registers_skip_bytes(&again, (uint64_t)result);
        tracee->step = STEP_TO_REST;
    }
    registers_write(tracee->thread, &again);
}

/* On AArch64 the kernel's choice cannot be changed at this stop. So the thread is stopped once
 * more, when the handler's frame is made. */
static void see_signal(const Tracer *tracer, Tracee *tracee, int signal)
{
    long result;
    if (!registers_read(tracee->thread, &tracee->registers))
        return;
    if (registers_interrupted(&tracee->registers, &tracee->entry) &&
        filter_answer(&tracer->sandbox->filter, &tracee->entry) == SECCOMP_RET_USER_NOTIF) {
        tracee->step = STEP_TO_HANDLER;
        ptrace(PTRACE_INTERRUPT, tracee->thread, 0, 0);
        return;
    }
    tracee->is_blocked = false;
    if (registers_returned(&tracee->registers, &tracee->entry, &result))
        undo_waking(tracee, result, signal);
}

static void reach_handler(Tracee *tracee, const Registers *now)
{
    if (registers_stack(now) == registers_stack(&tracee->registers)) /* the signal had none */
        return;
    if (!tracee->is_blocked)
        registers_restart_after_handler(tracee->thread, now, &tracee->entry);
    tracee->is_blocked = false;
}

/* The thread sees one syscall, with what both parts have moved. */
static void end_transfer(Tracee *tracee, const Registers *now, bool has_run)
{
    long first = 0;
    long rest = 0;
    registers_returned(&tracee->registers, &tracee->entry, &first);
    registers_returned(now, &tracee->entry, &rest);
    registers_set_result(&tracee->registers, first + (has_run && rest > 0 ? rest : 0));
    registers_write(tracee->thread, &tracee->registers);
}

static void take_step(Tracee *tracee, int signal)
{
    Step step = tracee->step;
    Registers now;
    tracee->step = step == STEP_TO_REST && signal == SYSCALL_STOP ? STEP_IN_REST : STEP_NONE;
    if (!step || tracee->step || !registers_read(tracee->thread, &now))
        return;
    if (step == STEP_TO_HANDLER)
        reach_handler(tracee, &now);
    else
        end_transfer(tracee, &now, step == STEP_IN_REST);
}

/* An exec leaves no handler, and gives the thread its process's number. */
static void let_go(Tracer *tracer, pid_t process)
{
    unsigned long thread = 0;
    ptrace(PTRACE_GETEVENTMSG, process, 0, &thread);
    forget(tracer, (pid_t)thread);
    if (ptrace(PTRACE_DETACH, process, 0, 0) == 0)
        forget(tracer, process);
}

static void see_stop(Tracer *tracer, pid_t thread, int event, int signal)
{
    if (event == PTRACE_EVENT_EXEC) {
        let_go(tracer, thread);
        return;
    }
    Tracee *tracee = find(tracer, thread) ?: add(tracer, thread);
    take_step(tracee, signal);
    bool is_signal = !event && signal != SYSCALL_STOP;
    if (is_signal)
        see_signal(tracer, tracee, signal);
    if (event == PTRACE_EVENT_STOP && (signal == SIGSTOP || signal_is_job_control(signal)))
        ptrace(PTRACE_LISTEN, thread, 0, 0);
    else
        ptrace(tracee->step >= STEP_TO_REST ? PTRACE_SYSCALL : PTRACE_CONT, thread, 0,
               is_signal ? signal : 0);
}

void tracer_resume(Tracer *tracer)
{
    struct signalfd_siginfo ignored;
    if (tracer->stops < 0 || read(tracer->stops, &ignored, sizeof ignored) < 0)
        return;
    for (int i = 0, status; i < MOST_STOPS_AT_ONCE; i++) {
        pid_t thread = waitpid(-1, &status, WNOHANG | (int)ONLY_TRACEES);
        if (thread <= 0)
            return;
        if (WIFSTOPPED(status))
            see_stop(tracer, thread, status >> 16, WSTOPSIG(status));
        else
            forget(tracer, thread);
    }
    kill(getpid(), SIGCHLD); /* the rest, once the supervisor has seen to its other work */
}

void tracer_close(Tracer *tracer)
{
    for_each(tracee, tracer->tracees) {
        siginfo_t ignored;
        if (tracee->thread && waitid(P_PID, (id_t)tracee->thread, &ignored,
                                     WEXITED | WNOHANG | WNOWAIT | (int)ONLY_TRACEES) == 0)
            kill(tracee->thread, SIGKILL);
    }
    int status;
    for (pid_t thread;
         tracer->stops >= 0 && (thread = waitpid(-1, &status, (int)ONLY_TRACEES)) > 0;)
        if (WIFSTOPPED(status))
            kill(thread, SIGKILL);
    close_fd(&tracer->stops);
    arena_free(&tracer->arena);
}
