#include "server/socket/client.h"

#include <sys/socket.h>

#include "base/passing.h"
#include "base/pause.h"
#include "sandbox/client/streams.h"
#include "sandbox/client/signals.h"
#include "server/protocol/exchange.h"
#include "server/socket/forwarders.h"

static bool send_streams(int link, Forwarder forwarders[3], Error *error)
{
    int passed[3] = {-1, -1, -1};
    bool are_made = forwarders_start(forwarders, passed, error);
    if (are_made)
        send_with_fds(link, "", 1, passed, COUNT(passed));
    streams_close(passed);
    return are_made;
}

/* A reader that is slow must not make the client deaf to signals. */
static void finish_output(Forwarder forwarders[3], CallOutput *printed)
{
    sigset_t ending = pause_ending_signals();
    sigset_t blocked;
    if (!forwarders[STDOUT_FILENO].is_running && !forwarders[STDERR_FILENO].is_running)
        return;
    sigprocmask(SIG_UNBLOCK, &ending, &blocked);
    errno = forwarders_finish(forwarders);
    if (errno) {
        buffer_add_line(&printed->notes,
                        "reach: cannot write the output: %m; the call's Reach ID is %s",
                        printed->id.text);
        printed->exit_status = EXIT_REACH_FAILED;
    }
    sigprocmask(SIG_SETMASK, &blocked, NULL);
}

/* One that is ignored here, as under nohup, would be ignored by the tool. */
static int catch_signals(void)
{
    sigset_t passed;
    sigfillset(&passed);
    sigdelset(&passed, SIGCHLD);
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction action;
        if (sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigdelset(&passed, signal);
    }
    int fd = signalfd(-1, &passed, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd >= 0)
        sigprocmask(SIG_BLOCK, &passed, NULL);
    return fd;
}

static void pass_signals(int signals, int link)
{
    struct signalfd_siginfo arrived;
    while (read(signals, &arrived, sizeof arrived) == sizeof arrived) {
        int signal = (int)arrived.ssi_signo;
        bool is_for_group = signal == SIGCONT || signal_went_to_group(&arrived);
        unsigned char byte = (unsigned char)(signal + (is_for_group ? LINK_TO_GROUP : 0));
        if (signal_is_own_doing(&arrived))
            continue;
        send(link, &byte, sizeof byte, MSG_NOSIGNAL);
        if (signal_is_job_control(signal))
            signal_stop_self(signal);
    }
}

bool client_send(const char *socket_path, const ClientRequest *request, CallOutput *printed,
                 Error *error)
{
    SCOPED(exchange_free) Exchange exchange = exchange_with_sidecar(socket_path, request);
    SCOPED_FD int signals = -1;
    static Forwarder forwarders[3];
    for (bool owes_streams = request->has_streams; !exchange.is_over;) {
        if (owes_streams && exchange.is_ready) {
            signals = catch_signals();
            if (!send_streams(exchange.fd, forwarders, error))
                return false;
            owes_streams = false;
        }
        if (*exchange.awaited && request->form == PRINT_PLAIN)
            print_line(stderr, "reach: " WAITING_NOTE, exchange.awaited);
        *exchange.awaited = '\0';
        struct pollfd events[] = {exchange_pollfd(&exchange), {signals, POLLIN}};
        poll(events, COUNT(events), -1);
        if (events[1].revents)
            pass_signals(signals, exchange.fd);
        if (events[0].revents)
            exchange_advance(&exchange);
    }
    *error = exchange.failure;
    *printed = exchange.printed;
    exchange.printed = (CallOutput){0};
    finish_output(forwarders, printed);
    return error->reason == REASON_OK;
}
