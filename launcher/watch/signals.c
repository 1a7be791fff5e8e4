#include "watch/signals.h"

#include <fcntl.h>
#include <sys/signalfd.h>

#include "broker/errands.h"
#include "sandbox/channel.h"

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
    sigdelset(&passed, ERRAND_SIGNAL);
    *relay = (Relay){signalfd(-1, &passed, SFD_CLOEXEC | SFD_NONBLOCK), channel};
    for (int stream = 0; stream <= STDERR_FILENO && relay->fd >= 0; stream++)
        relay->had_terminal = relay->had_terminal || tcgetpgrp(stream) == getpgrp();
    return relay->fd >= 0;
}

static bool is_job_control(int signal)
{
    return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

/* A shell sees a job stop only if the launcher does. A tool that stops itself, as an editor does
 * for Ctrl-Z, can stop only a launcher that is such a job, and never leave an agent waiting. */
static void stop_with_tool(Relay *relay)
{
    bool is_job = relay->had_terminal && getpgrp() == getpid() && getsid(0) != getpid();
    if (!relay->tool_stopped_by || !(relay->wants_to_stop || is_job))
        return;
    int signal = is_job_control(relay->tool_stopped_by) ? relay->tool_stopped_by : SIGTSTP;
    relay->wants_to_stop = false;
    relay->tool_stopped_by = 0;
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    raise(signal);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
}

void relay_forward(Relay *relay)
{
    struct signalfd_siginfo arrived;
    while (read(relay->fd, &arrived, sizeof arrived) == sizeof arrived) {
        int signal = (int)arrived.ssi_signo;
        if (arrived.ssi_pid ==
            (uint32_t)getpid()) /* the SIGPIPE or SIGXFSZ of a write of its own */
            continue;
        /* A terminal signals its foreground group, but tells only a session's leader of a hang-up.
         */
        bool went_to_group =
            arrived.ssi_code == SI_KERNEL &&
            (signal == SIGINT || signal == SIGQUIT || signal == SIGWINCH ||
             is_job_control(signal) || (signal == SIGHUP && getsid(0) != getpid()));
        channel_send(relay->channel,
                     &(Message){went_to_group ? MESSAGE_GROUP_SIGNAL : MESSAGE_SIGNAL, signal});
        relay->has_passed_ending |=
            signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM;
        if (signal == SIGCONT)
            relay->tool_stopped_by = 0;
        if (signal == SIGCONT || is_job_control(signal))
            relay->wants_to_stop = signal != SIGCONT;
    }
    stop_with_tool(relay);
}

void relay_tool_stopped(Relay *relay, int signal)
{
    relay->tool_stopped_by = signal;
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
