#include "server/socket/sidecar.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "sandbox/host/privileges.h"
#include "server/protocol/exchange.h"
#include "server/socket/clients.h"
#include "server/socket/separation.h"
#include "server/socket/state_note.h"
#include "server/workers/worker.h"

enum {
    MOST_ACCEPTED_AT_ONCE = 64,
    ACCEPT_BACKOFF_US = 10000,
    OWN_POLLFDS = 2,
};

typedef struct {
    Server *server;
    const char *path;
    uint64_t most_calls;
    int listener; /* -1 while it drains */
    Clients clients;
} Sidecar;

static bool remove_stale_socket(const struct sockaddr_un *address, Error *error)
{
    const char *path = address->sun_path;
    struct stat status;
    if (lstat(path, &status) < 0)
        return true;
    if (!S_ISSOCK(status.st_mode))
        return fail(error, REASON_USAGE,
                    "%s is there already, and is no socket; give another --socket", path);
    SCOPED_FD int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connect(probe, (const struct sockaddr *)address, sizeof *address) == 0 ||
        errno != ECONNREFUSED)
        return fail(error, REASON_USAGE,
                    "another server has the socket %s; stop it, or give another --socket", path);
    unlink(path);
    return true;
}

/* Anybody may connect, and the folder that it is in can narrow that. Returns -1 on failure. */
static int listener_open(const char *path, Error *error)
{
    struct sockaddr_un address;
    if (!socket_address(path, &address, error) || !remove_stale_socket(&address, error))
        return -1;
    SCOPED_FD int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    mode_t mask = umask(0111);
    bool listens =
        bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0;
    umask(mask);
    if (listens)
        return take_fd(&fd);
    error_set(error, REASON_USAGE, 0,
              "cannot listen on %s: %m; give a --socket in a folder that this user can write",
              path);
    return -1;
}

static void accept_clients(Sidecar *sidecar)
{
    int fd = 0;
    for (int i = 0; i < MOST_ACCEPTED_AT_ONCE && (fd = accept4(sidecar->listener, NULL, NULL,
                                                               SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0;
         i++)
        clients_add(&sidecar->clients, fd);
    if (fd < 0 && errno != EAGAIN) /* descriptors or memory have run out */
        usleep(ACCEPT_BACKOFF_US);
}

static void serve_queue(Sidecar *sidecar)
{
    Clients *clients = &sidecar->clients;
    for (Client *client = clients->items; client < clients->items + clients->count; client++) {
        if (client->state != CLIENT_QUEUED ||
            clients_count(clients, client->caller.uid, CLIENT_SERVED) >= sidecar->most_calls)
            continue;
        Error error;
        client->worker = worker_assign(sidecar->server, client->fd, &client->line,
                                       (WorkerOptions){client->caller}, &error);
        if (client->worker < 0)
            client_reject(client, &error);
        else
            client_release(client, CLIENT_SERVED);
    }
}

static void reap_workers(Sidecar *sidecar)
{
    Clients *clients = &sidecar->clients;
    int status;
    for (pid_t pid; (pid = server_reap(sidecar->server, &status)) > 0;) {
        if (WIFSIGNALED(status))
            server_log_line("the worker %d was ended by SIG%s; `reach audit list` shows its call",
                            pid, sigabbrev_np(WTERMSIG(status)) ?: "RT");
        for (size_t i = 0; i < clients->count; i++)
            if (clients->items[i].state == CLIENT_SERVED && clients->items[i].worker == pid)
                clients->items[i].state = CLIENT_GONE;
    }
}

/* A call that waits for a person would else run by the old manifest. */
static void reload(Server *server)
{
    SCOPED(buffer_free) Buffer problems = {0};
    Error error;
    if (server_reload(server, &problems, &error)) {
        server_end_waits(server);
        server_log_line("reloaded %s", server->manifest.file);
        return;
    }
    server_log_line("the old manifest stays in force: %s", error.message);
    if (access(server->manifest.file, R_OK) < 0 && errno == EACCES)
        server_log_line("the server runs as the user with the ID %u; let that one read it",
                        getuid());
    server_log(&problems);
}

/* The socket is removed first, since a successor may take the path as soon as it is closed. The
 * server's own user may be unable to change its folder. */
static void stop_listening(Sidecar *sidecar)
{
    MonitorLink *monitor = &sidecar->server->monitor;
    SCOPED(message_free) Message message = {MESSAGE_REMOVE_SOCKET};
    if (sidecar->listener >= 0 &&
        (monitor_trusts(&monitor->own) || !monitor_ask(monitor, &message, &(Error){0})))
        unlink(sidecar->path);
    close_fd(&sidecar->listener);
}

/* Asked a second time, it passes the request on to the tools. */
static void drain(Sidecar *sidecar)
{
    Clients *clients = &sidecar->clients;
    bool is_urgent = sidecar->listener < 0;
    Error why;
    error_set(&why, REASON_SIDECAR_UNAVAILABLE, 0,
              "the sidecar is stopping, and nothing ran; try again once it is back");
    stop_listening(sidecar);
    server_end_waits(sidecar->server);
    server_log_line(is_urgent ? "asking the tools to end"
                              : "stopping, once the running calls have ended");
    for (Client *client = clients->items; client < clients->items + clients->count; client++)
        if (client->state == CLIENT_SENDING || client->state == CLIENT_QUEUED)
            client_reject(client, &why);
        else if (client->state == CLIENT_SERVED && is_urgent)
            kill(client->worker, SIGTERM);
}

static void take_signals(Sidecar *sidecar, int signals)
{
    for (int signal; (signal = server_next_signal(signals));)
        if (signal == SIGCHLD)
            reap_workers(sidecar);
        else if (signal == SIGHUP)
            reload(sidecar->server);
        else
            drain(sidecar);
    if (sidecar->server->has_lost_monitor && sidecar->listener >= 0)
        drain(sidecar);
}

/* Signals come first, so that a request sent after SIGHUP meets the new manifest. */
static void poll_once(Sidecar *sidecar, int signals, int wait_ms)
{
    Clients *clients = &sidecar->clients;
    struct pollfd events[OWN_POLLFDS + MOST_CLIENTS];
    events[0] = (struct pollfd){signals, POLLIN};
    events[1] = (struct pollfd){sidecar->listener, POLLIN};
    for (size_t i = 0; i < clients->count; i++)
        events[OWN_POLLFDS + i] = (struct pollfd){
            clients->items[i].fd, clients->items[i].state == CLIENT_SENDING ? POLLIN : 0};
    if (!clients->count)
        worker_prepare(sidecar->server);
    poll(events, OWN_POLLFDS + clients->count, wait_ms);
    for (size_t i = 0; i < clients->count; i++)
        if (events[OWN_POLLFDS + i].revents && clients->items[i].fd >= 0)
            clients_read(clients, &clients->items[i]);
    if (events[1].revents)
        accept_clients(sidecar);
    take_signals(sidecar, signals);
    serve_queue(sidecar);
}

bool sidecar_run(Server *server, uint64_t most_calls, Error *error)
{
    SCOPED_FD int signals = server_catch_signals(error);
    SCOPED_MEMORY Sidecar *sidecar = allocate(sizeof *sidecar);
    sidecar->server = server;
    sidecar->path = server->host.sidecar.socket;
    sidecar->most_calls = most_calls;
    if (signals < 0 || (sidecar->listener = listener_open(sidecar->path, error)) < 0)
        return false;
    bool is_safe = sidecar_separates() ? sidecar_separate(server, error)
                                       : !privileges_held() || privileges_drop(0, 0, error);
    if (!is_safe || !server_start(server, error) ||
        !socket_note(server->host.state_folder, sidecar->path, error)) {
        stop_listening(sidecar);
        return false;
    }
    server_log_line("serving %s on %s", server->manifest.file, sidecar->path);
    for (int wait_ms = -1; sidecar->listener >= 0 || sidecar->clients.count;
         wait_ms = clients_expire(&sidecar->clients))
        poll_once(sidecar, signals, wait_ms);
    return !server->has_lost_monitor ||
           fail(error, REASON_PROTECTION_UNAVAILABLE,
                "the monitor was killed, and no tool can run without it; start the sidecar again");
}
