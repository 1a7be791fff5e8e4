#include "sandbox/monitor/monitor.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/process.h"
#include "sandbox/monitor/launch.h"
#include "sandbox/monitor/manifest.h"

typedef struct {
    RequestHandler *handle;
    bool may_block; /* on a file system or a supervisor, and so gets a process of its own */
} RequestEntry;

/* With MESSAGE_OPEN_SANDBOX and MESSAGE_OPEN_GUARD, this is all that a monitor does for anybody. */
static const RequestEntry REQUESTS[MESSAGE_KINDS] = {
    [MESSAGE_RELOAD] = {handle_reload},
    [MESSAGE_OPEN_SECRET] = {handle_open_secret, .may_block = true},
    [MESSAGE_CLEAR_AWAY] = {handle_clear_away},
    [MESSAGE_CLEAR_ABANDONED] = {handle_clear_away, .may_block = true},
    [MESSAGE_REMOVE_SCRATCH] = {handle_remove_scratch, .may_block = true},
    [MESSAGE_REMOVE_SOCKET] = {handle_remove_socket},
    [MESSAGE_RESOLVE] = {handle_resolve, .may_block = true},
    [MESSAGE_MAKE_SIDE_FILE] = {handle_side_files, .may_block = true},
    [MESSAGE_REMOVE_SIDE_FILES] = {handle_side_files, .may_block = true},
    [MESSAGE_SPARE_RING] = {handle_spare_ring, .may_block = true},
};

static pid_t start_child(int socket)
{
    pid_t child = fork();
    Message failure = {MESSAGE_FAILED};
    if (child < 0) {
        error_set(&failure.error, REASON_PROTECTION_UNAVAILABLE, 0,
                  "cannot start a process: %m; raise the limit on processes or memory");
        message_send(socket, &failure);
    }
    return child;
}

static void handle(Monitor *monitor, Message *request, int socket)
{
    SCOPED(message_free) Message reply = {MESSAGE_DONE};
    if (!REQUESTS[request->kind].handle(monitor, request, &reply))
        reply.kind = MESSAGE_FAILED;
    message_send(socket, &reply);
}

/* Another kind of file could judge a write by the writer. */
static bool is_reply_socket(int fd)
{
    int type = 0;
    int domain = 0;
    getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain});
    return type == SOCK_SEQPACKET && domain == AF_UNIX;
}

pid_t monitor_answer(Monitor *monitor, Message *request)
{
    SCOPED_FD int socket = message_take_fd(request, request->fd_count - 1);
    const RequestEntry *entry = &REQUESTS[request->kind];
    if (!is_reply_socket(socket))
        return 0;
    if (request->kind == MESSAGE_OPEN_SANDBOX || request->kind == MESSAGE_OPEN_GUARD) {
        pid_t child = start_child(socket);
        if (child == 0 && request->kind == MESSAGE_OPEN_GUARD)
            become_guard(monitor, request, socket);
        if (child == 0)
            launch_main(monitor, socket);
        return child;
    }
    if (!entry->handle)
        return 0;
    if (!entry->may_block || !monitor->is_apart) {
        handle(monitor, request, socket);
    } else if (start_child(socket) == 0) {
        close(MONITOR_FD);
        handle(monitor, request, socket);
        _exit(0);
    }
    return 0;
}

static void reap_children(int signals)
{
    struct signalfd_siginfo arrived;
    while (read(signals, &arrived, sizeof arrived) > 0)
        continue;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}

/* It ends when the last process that could ask has gone, and no signal but SIGKILL ends it sooner.
 * `failure` is NULL, or the answer to every request. */
static void serve(Monitor *monitor, const Message *failure)
{
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    SCOPED_FD int signals = signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK);
    for (;;) {
        struct pollfd events[] = {{MONITOR_FD, POLLIN}, {signals, POLLIN}};
        if (poll(events, COUNT(events), -1) < 0 && errno != EINTR)
            return;
        if (events[1].revents)
            reap_children(signals);
        if (!events[0].revents)
            continue;
        SCOPED(message_free) Message request;
        if (!message_receive(MONITOR_FD, &request) || !request.fd_count)
            return;
        if (failure)
            message_send(request.fds[request.fd_count - 1], failure);
        else
            monitor_answer(monitor, &request);
    }
}

int monitor_main(void)
{
    SCOPED(monitor_end) Monitor monitor = {.is_apart = true, .launcher = getppid()};
    Message failure = {MESSAGE_FAILED};
    close_all_but(MONITOR_FD + 1, NULL, 0);
    signal(SIGCHLD, SIG_DFL);
    if (!message_receive(MONITOR_FD, &monitor.configuration) ||
        monitor.configuration.kind != MESSAGE_CONFIGURE) {
        fputs("reach-monitor is started by reach and reach-exec, and has no use by itself\n",
              stderr);
        return 2;
    }
    bool is_configured = monitor_configure(&monitor, &failure.error);
    if (is_configured)
        monitor_make_room(&monitor);
    serve(&monitor, is_configured ? NULL : &failure);
    close(MONITOR_FD);
    while (wait(NULL) > 0)
        continue;
    return 0;
}
