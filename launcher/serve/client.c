#include "serve/client.h"

#include <linux/magic.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/passing.h"
#include "serve/exchange.h"
#include "watch/signals.h"

/* A tool under another user could not open its pipe again as /dev/stdout. An unnamed pipe is still
 * out of reach for all who do not hold it. */
static void lend_streams(int link)
{
    const int streams[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
    for (size_t i = 0; i < COUNT(streams); i++) {
        struct statfs system;
        if (fstatfs(streams[i], &system) == 0 && system.f_type == PIPEFS_MAGIC)
            fchmod(streams[i], 0666);
    }
    send_with_fds(link, "", 1, streams, COUNT(streams));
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
        if (arrived.ssi_pid == (uint32_t)getpid())
            continue;
        send(link, &byte, sizeof byte, MSG_NOSIGNAL);
        if (signal_is_job_control(signal))
            signal_stop_self(signal);
    }
}

bool client_order(const char *socket_path, const Order *order, Printout *printout, Error *error)
{
    SCOPED(exchange_free) Exchange exchange = exchange_with_sidecar(socket_path, order);
    SCOPED_FD int signals = -1;
    for (bool owes_streams = order->has_streams; !exchange.is_over;) {
        if (owes_streams && exchange.is_ready) {
            signals = catch_signals();
            lend_streams(exchange.fd);
            owes_streams = false;
        }
        if (*exchange.awaited && order->form == PRINT_PLAIN)
            print_line(stderr, "reach: " WAITING_NOTE, exchange.awaited);
        *exchange.awaited = '\0';
        struct pollfd events[] = {exchange_wish(&exchange), {signals, POLLIN}};
        poll(events, COUNT(events), -1);
        if (events[1].revents)
            pass_signals(signals, exchange.fd);
        if (events[0].revents)
            exchange_advance(&exchange);
    }
    *error = exchange.failure;
    *printout = exchange.printout;
    exchange.printout = (Printout){0};
    return error->reason == REASON_OK;
}
