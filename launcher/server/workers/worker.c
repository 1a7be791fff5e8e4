#include "server/workers/worker.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <time.h>

#include "base/passing.h"
#include "base/process.h"
#include "base/signals.h"

enum {
    PASSED_LINK,
    PASSED_REQUEST,
    PASSED_COUNT,
};

/* Other clients' connections must close when the server closes them, and the MCP server's own
 * streams are the protocol. With a session and a name of its own, it is spared the server's Ctrl-C
 * and `pkill -HUP reach`. */
static bool detach_from_server(const Server *server, int socket)
{
    const int kept[] = {socket, server->wait_pipe[0], server->monitor.socket,
                        server->residents.lifeline};
    close_all_but(STDERR_FILENO + 1, kept, COUNT(kept));
    prctl(PR_SET_NAME, "worker");
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    signals_survive_limits_and_pipes();
    sigprocmask(SIG_SETMASK, &none, NULL);
    SCOPED_FD int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    return setsid() >= 0 && dup2(nothing, STDIN_FILENO) >= 0 && dup2(nothing, STDOUT_FILENO) >= 0;
}

static void work(const Server *server, int socket, bool has_time)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(store_free) Store store = {&arena, server->host.state_folder};
    if (!detach_from_server(server, socket))
        return;
    if (has_time) {
        memory_warm_up_fork();
        tzset(); /* or the first timestamp would read the zone, though it is in UTC */
        store_open_ahead(&store);
    }
    WorkerOptions options;
    int passed[PASSED_COUNT];
    Bytes line;
    if (!receive_with_fds(socket, &options, sizeof options, passed, PASSED_COUNT))
        return;
    bool is_read = read_to_end(&arena, passed[PASSED_REQUEST], SIZE_MAX / 2, &line);
    close_fd(&passed[PASSED_REQUEST]);
    close_fd(&socket);
    if (is_read)
        dispatch_request(server, (Link){passed[PASSED_LINK], server->wait_pipe[0]}, line, options,
                         &store);
}

static void start_spare(Server *server, bool has_time)
{
    int own;
    SCOPED_FD int socket = passing_pair(&own);
    pid_t pid = socket < 0 ? -1 : fork();
    if (pid == 0) {
        work(server, socket, has_time);
        _exit(0);
    }
    if (pid < 0)
        close_fd(&own);
    replace_fd(&server->spare_socket, own);
    server->spare = pid;
}

void worker_prepare(Server *server)
{
    if (server->spare_socket < 0)
        start_spare(server, true);
}

static bool hand_over(Server *server, const WorkerOptions *options, const int *passed)
{
    SCOPED_FD int socket = take_fd(&server->spare_socket);
    return socket >= 0 && send_with_fds(socket, options, sizeof *options, passed, PASSED_COUNT);
}

pid_t worker_assign(Server *server, int link, const Buffer *line, WorkerOptions options,
                    Error *error)
{
    SCOPED_FD int file = sealed_file(line->data, line->size);
    const int passed[PASSED_COUNT] = {link, file};
    bool is_assigned = file >= 0 && hand_over(server, &options, passed);
    if (file >= 0 && !is_assigned) {
        start_spare(server, false);
        is_assigned = hand_over(server, &options, passed);
    }
    if (is_assigned)
        return server->spare;
    error_set(error, REASON_PROTECTION_UNAVAILABLE, 0,
              "cannot start a process for the call: %m; raise the server's limit on processes, "
              "memory or descriptors");
    return -1;
}
