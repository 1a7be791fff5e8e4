#include "sandbox/client/signals.h"

#include <fcntl.h>
#include <sys/signalfd.h>

void signals_block(CallerSignals *caller)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &caller->mask);
    caller->ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
}

void signals_restore(const CallerSignals *caller)
{
    signal(SIGCHLD, caller->ignores_children ? SIG_IGN : SIG_DFL);
    sigprocmask(SIG_SETMASK, &caller->mask, NULL);
}

bool relay_open(Relay *relay, int channel)
{
    sigset_t passed;
    sigfillset(&passed);
    sigdelset(&passed, SIGCHLD);
    *relay = (Relay){signalfd(-1, &passed, SFD_CLOEXEC | SFD_NONBLOCK), channel};
    for (int stream = 0; stream <= STDERR_FILENO && relay->fd >= 0; stream++)
        relay->had_terminal = relay->had_terminal || tcgetpgrp(stream) == getpgrp();
    return relay->fd >= 0;
}

static bool is_from_terminal(int signal)
{
    return signal == SIGINT || signal == SIGQUIT || signal == SIGWINCH ||
           signal_is_job_control(signal);
}

/* A terminal signals its foreground group, but tells only a session's leader of a hang-up. */
bool signal_went_to_group(const struct signalfd_siginfo *arrived)
{
    int signal = (int)arrived->ssi_signo;
    return arrived->ssi_code == SI_KERNEL &&
           (is_from_terminal(signal) || (signal == SIGHUP && getsid(0) != getpid()));
}

bool signal_is_own_doing(const struct signalfd_siginfo *arrived)
{
    return arrived->ssi_pid == (uint32_t)getpid() ||
           (arrived->ssi_signo == SIGXCPU && arrived->ssi_code == SI_KERNEL);
}

void signal_stop_self(int signal)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    raise(signal);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
}

/* A shell sees a job stop only if the launcher does. A tool that stops itself, as an editor does
 * for Ctrl-Z, can stop only a launcher that is such a job, and never leave an agent waiting. */
void relay_stop_with_tool(Relay *relay)
{
    if (!relay->tool_stopped_by)
        return;
    bool is_job = relay->had_terminal && getpgrp() == getpid() && getsid(0) != getpid();
    if (!relay->wants_to_stop && !is_job)
        return;
    int signal = signal_is_job_control(relay->tool_stopped_by) ? relay->tool_stopped_by : SIGTSTP;
    relay->wants_to_stop = false;
    relay->tool_stopped_by = 0;
    signal_stop_self(signal);
}

void relay_forward(Relay *relay)
{
    struct signalfd_siginfo arrived;
    while (read(relay->fd, &arrived, sizeof arrived) == sizeof arrived) {
        int signal = (int)arrived.ssi_signo;
        if (signal_is_own_doing(&arrived))
            continue;
        message_send(
            relay->channel,
            &(Message){signal_went_to_group(&arrived) ? MESSAGE_GROUP_SIGNAL : MESSAGE_SIGNAL,
                       signal});
        relay->has_passed_ending |= signal_is_ending(signal);
        if (signal == SIGCONT)
            relay->tool_stopped_by = 0;
        if (signal == SIGCONT || signal_is_job_control(signal))
            relay->wants_to_stop = signal != SIGCONT;
    }
}

/* A thin client's shell does not know of a tool that has stopped itself, and cannot wake it. */
static void wake_to_end(Relay *relay)
{
    if (!relay->tool_stopped_by || !relay->caller_wants_end)
        return;
    relay->tool_stopped_by = 0;
    relay->caller_wants_end = false;
    message_send(relay->channel, &(Message){MESSAGE_SIGNAL, SIGCONT});
}

/* The supervisor leads the tool's group, so that gets only what the supervisor can block. */
void relay_from_link(Relay *relay, Link *link)
{
    int byte = link_take_signal(link);
    int signal = byte % LINK_TO_GROUP;
    bool is_for_group =
        byte > LINK_TO_GROUP && (is_from_terminal(signal) || signal == SIGHUP || signal == SIGCONT);
    if (!signal || signal >= NSIG)
        return;
    message_send(relay->channel,
                 &(Message){is_for_group ? MESSAGE_GROUP_SIGNAL : MESSAGE_SIGNAL, signal});
    relay->has_passed_ending |= signal_is_ending(signal);
    relay->caller_wants_end |= signal_is_ending(signal);
    if (signal == SIGCONT)
        relay->tool_stopped_by = 0;
    wake_to_end(relay);
}

void relay_tool_stopped(Relay *relay, int signal)
{
    relay->tool_stopped_by = signal;
    wake_to_end(relay);
    relay_forward(relay);
}

void relay_close(Relay *relay)
{
    close_fd(&relay->fd);
    SCOPED_FD int terminal = relay->had_terminal ? open("/dev/tty", O_RDWR | O_CLOEXEC) : -1;
    pid_t foreground = terminal < 0 ? -1 : tcgetpgrp(terminal);
    if (foreground > 0 && kill(-foreground, 0) < 0 && errno == ESRCH)
        tcsetpgrp(terminal, getpgrp());
}
