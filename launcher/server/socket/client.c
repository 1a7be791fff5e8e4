#include "server/socket/client.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/passing.h"
#include "base/path.h"
#include "base/pause.h"
#include "base/units.h"
#include "sandbox/client/signals.h"
#include "sandbox/client/streams.h"
#include "server/protocol/exchange.h"

enum {
    BACKGROUND_PAUSE_US = 100000
};

/* The streams that a thin client passes to the sidecar. Job control does not reach a tool there, so
 * it never gets the terminal; and another user could not open the client's files again as
 * /dev/stdout. For those it gets a pipe, which a thread here fills or empties. */
typedef struct {
    bool is_running;
    pthread_t thread;
    int from;
    int to;
    int lost; /* the errno of a write that failed */
} Forwarder;

/* With SIGTTIN blocked, a job in the background gets EIO, and what is typed stays the shell's. */
static ssize_t read_in_foreground(int fd, char *bytes, size_t size)
{
    ssize_t got;
    while ((got = read(fd, bytes, size)) < 0 && (errno == EIO || errno == EAGAIN))
        usleep(BACKGROUND_PAUSE_US);
    return got;
}

static void *forward(void *context)
{
    Forwarder *forwarder = context;
    char bytes[64 * KIB];
    for (ssize_t got;
         !forwarder->lost && (got = read_in_foreground(forwarder->from, bytes, sizeof bytes)) > 0;)
        forwarder->lost = write_all(forwarder->to, bytes, (size_t)got) ? 0 : errno;
    close(forwarder->from == STDIN_FILENO ? forwarder->to : forwarder->from);
    return NULL;
}

/* An unnamed pipe stays out of reach for all who do not hold it, whatever its mode. */
static bool open_to_all(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 && system.f_type == PIPEFS_MAGIC && fchmod(fd, 0666) == 0;
}

/* A forwarder would read further than the tool does, so other input is passed as it is. */
static bool needs_forwarder(int stream)
{
    struct stat status;
    return !open_to_all(stream) &&
           (isatty(stream) || (stream != STDIN_FILENO && fstat(stream, &status) == 0 &&
                               (S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode))));
}

/* Returns the tool's end, or -1. */
static int start_forwarder(Forwarder *forwarder, int stream)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    bool is_input = stream == STDIN_FILENO;
    open_to_all(ends[0]);
    *forwarder =
        (Forwarder){.from = is_input ? stream : ends[0], .to = is_input ? ends[1] : stream};
    errno = pthread_create(&forwarder->thread, NULL, forward, forwarder);
    forwarder->is_running = !errno;
    return forwarder->is_running ? ends[!is_input] : -1;
}

/* Call it with signals blocked. The caller closes `passed`; `forwarders` must last for good. */
static bool forwarders_start(Forwarder forwarders[3], int passed[3], Error *error)
{
    for (int stream = 0; stream <= STDERR_FILENO; stream++) {
        if (stream == STDERR_FILENO && forwarders[STDOUT_FILENO].is_running &&
            are_one_file(STDOUT_FILENO, stream))
            passed[stream] = dup(passed[STDOUT_FILENO]); /* so that they keep their order */
        else
            passed[stream] = needs_forwarder(stream) ? start_forwarder(&forwarders[stream], stream)
                                                     : dup(stream);
        if (passed[stream] < 0)
            return fail(error, REASON_PROTECTION_UNAVAILABLE,
                        "cannot hand on the standard streams: %m; raise the limit on descriptors "
                        "or processes");
    }
    return true;
}

/* Waits until the tool's output has all gone on. Returns 0, or why some could not. */
static int forwarders_finish(Forwarder forwarders[3])
{
    int lost = 0;
    for (Forwarder *forwarder = &forwarders[STDOUT_FILENO]; forwarder <= &forwarders[STDERR_FILENO];
         forwarder++)
        if (forwarder->is_running && pthread_join(forwarder->thread, NULL) == 0 &&
            forwarder->lost != EPIPE)
            lost = lost ?: forwarder->lost;
    return lost;
}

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
