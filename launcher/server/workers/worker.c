#include "server/workers/worker.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <time.h>

#include "base/passing.h"
#include "base/signals.h"
#include "server/workers/fulfil.h"

enum {
    PASSED_LINK,
    PASSED_ORDER,
    PASSED_COUNT,
};

/* Other clients' connections must close when the server closes them, and the MCP server's own
 * streams are the protocol. With a session and a name of its own, it is spared the server's Ctrl-C
 * and `pkill -HUP reach`. */
static bool part_from_server(int intake, int recall)
{
    unsigned low = (unsigned)(recall < 0 ? intake : MIN(intake, recall));
    unsigned high = (unsigned)MAX(intake, recall);
    close_range(STDERR_FILENO + 1, low - 1, 0);
    close_range(low + 1, high - 1, 0);
    close_range(high + 1, ~0U, 0);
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

static void work(const Server *server, int intake, bool has_time)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(store_free) Store store = {&arena, server->host.state_folder};
    if (!part_from_server(intake, server->recall[0]))
        return;
    if (has_time) {
        memory_warm_up_fork();
        tzset(); /* or the first timestamp would read the zone, though it is in UTC */
        store_open_ahead(&store);
    }
    Brief brief;
    int passed[PASSED_COUNT];
    Bytes line;
    if (!receive_with_fds(intake, &brief, sizeof brief, passed, PASSED_COUNT))
        return;
    bool is_read = read_to_end(&arena, passed[PASSED_ORDER], SIZE_MAX / 2, &line);
    close_fd(&passed[PASSED_ORDER]);
    close_fd(&intake);
    if (is_read)
        order_carry_out(server, (Link){passed[PASSED_LINK], server->recall[0]}, line, brief,
                        &store);
}

static void start_spare(Server *server, bool has_time)
{
    int own;
    SCOPED_FD int intake = passing_pair(&own);
    pid_t pid = intake < 0 ? -1 : fork();
    if (pid == 0) {
        work(server, intake, has_time);
        _exit(0);
    }
    if (pid < 0)
        close_fd(&own);
    replace_fd(&server->spare_intake, own);
    server->spare = pid;
}

void worker_prepare(Server *server)
{
    if (server->spare_intake < 0)
        start_spare(server, true);
}

static bool hand_over(Server *server, const Brief *brief, const int *passed)
{
    SCOPED_FD int intake = take_fd(&server->spare_intake);
    return intake >= 0 && send_with_fds(intake, brief, sizeof *brief, passed, PASSED_COUNT);
}

pid_t worker_hire(Server *server, int link, const Buffer *order, Brief brief, Error *error)
{
    SCOPED_FD int file = sealed_file(order->data, order->size);
    const int passed[PASSED_COUNT] = {link, file};
    bool is_hired = file >= 0 && hand_over(server, &brief, passed);
    if (file >= 0 && !is_hired) {
        start_spare(server, false);
        is_hired = hand_over(server, &brief, passed);
    }
    if (is_hired)
        return server->spare;
    error_set(error, REASON_PROTECTION_UNAVAILABLE, 0,
              "cannot start a process for the call: %m; raise the server's limit on processes, "
              "memory or descriptors");
    return -1;
}
