#include "server/mcp/mcp.h"

#include <signal.h>

#include "server/mcp/internal.h"

enum {
    MOST_CALLS = 64,
    MOST_RUNNING = 320, /* with the lists, and the calls that wait for a person */
    MOST_TASKS = 1024,
    OWN_POLLFDS = 3,
    IDLE_MS = 2, /* by then the last worker has cleared up, and the client has its answer */
};

#define MOST_HELD (64 * MIB)

/* A client that sends more than it takes is not read for a while. */
static bool has_room(const Mcp *mcp)
{
    size_t count = 0;
    size_t bytes = mcp->stdio.output.size;
    for (const Task *task = mcp->tasks; task; task = task->next) {
        if (task->relayed)
            return true;
        count += task->state != TASK_ASKING; /* whose answer has to be read */
        bytes += task->state != TASK_ASKING ? task->request.call.arguments.size : 0;
    }
    return count < MOST_TASKS && bytes < MOST_HELD;
}

static bool takes_a_place(const Task *task)
{
    return task->request.kind == REQUEST_CALL && !task->has_waited;
}

/* Once the input has ended, nobody can answer a question. */
static void start_tasks(Mcp *mcp)
{
    size_t running = 0;
    size_t calls = 0;
    for (const Task *task = mcp->tasks; task; task = task->next) {
        running += task->state == TASK_RUNNING;
        calls += task->state == TASK_RUNNING && takes_a_place(task);
    }
    for (Task *task = mcp->tasks; task; task = task->next) {
        if (task->state == TASK_ASKING && mcp->stdio.has_ended)
            task_answer(mcp, task);
        if (task->relayed && mcp->stdio.has_ended)
            task_cancel(mcp, task);
        if (task->state != TASK_QUEUED || running == MOST_RUNNING ||
            (calls >= MOST_CALLS && takes_a_place(task)) || mcp->stdio.output.size >= MOST_HELD)
            continue;
        task_start(mcp, task);
        running += task->state == TASK_RUNNING;
        calls += task->state == TASK_RUNNING && takes_a_place(task);
    }
}

static bool is_asked_to_end(Server *server, int signals)
{
    for (int signal; (signal = server_next_signal(signals));) {
        if (signal != SIGCHLD)
            return true;
        while (server && server_reap(server, NULL) > 0)
            continue;
    }
    return false;
}

/* Looks at the list again, if it is time. Returns the milliseconds until it next is, or -1. */
static int list_watch(Mcp *mcp)
{
    uint64_t now_ms = monotonic_us() / 1000;
    if (!mcp->next_check_ms || mcp->stdio.has_ended)
        return -1;
    if (now_ms < mcp->next_check_ms)
        return (int)(mcp->next_check_ms - now_ms);
    mcp->next_check_ms = 0;
    task_add(mcp, &(Arena){0}, NULL, false)->request = list_request(mcp);
    return 0;
}

static int sooner(int one_ms, int other_ms)
{
    return one_ms < 0 || (other_ms >= 0 && other_ms < one_ms) ? other_ms : one_ms;
}

/* False once it is time to end, as it is when nobody is left to take an answer. */
static bool poll_once(Mcp *mcp, int signals)
{
    Stdio *stdio = &mcp->stdio;
    int progress_ms = task_progress_send_due(mcp);
    struct pollfd events[OWN_POLLFDS + MOST_RUNNING] = {
        {signals, POLLIN},
        {!stdio->has_ended && has_room(mcp) ? STDIN_FILENO : -1, POLLIN},
        {STDOUT_FILENO, stdio->output.size ? POLLOUT : 0}};
    size_t count = OWN_POLLFDS;
    for (const Task *task = mcp->tasks; task; task = task->next)
        if (task->state == TASK_RUNNING)
            events[count++] = exchange_pollfd(&task->exchange);
    Server *server = mcp->settings.server;
    int timeout_ms = sooner(list_watch(mcp), progress_ms);
    bool lacks_spare = !mcp->tasks && server && server->spare_socket < 0;
    if (!poll(events, count, lacks_spare ? IDLE_MS : timeout_ms) && lacks_spare)
        worker_prepare(server);
    if ((events[0].revents && is_asked_to_end(server, signals)) || (events[2].revents & ~POLLOUT))
        return false;
    count = OWN_POLLFDS;
    for (Task *task = mcp->tasks; task; task = task->next)
        if (task->state == TASK_RUNNING && events[count++].revents)
            task_advance(mcp, task);
    if (events[1].revents)
        stdio_read(stdio);
    bool is_too_long;
    for (Bytes line; stdio_take_line(stdio, &line, &is_too_long);)
        take_line(mcp, line, is_too_long);
    if (!stdio_write(stdio))
        return false;
    start_tasks(mcp);
    tasks_sweep(mcp);
    return !stdio->has_ended || mcp->tasks || stdio->output.size;
}

bool mcp_run(McpSettings settings, Error *error)
{
    SCOPED_FD int signals = server_catch_signals(error);
    if (signals < 0)
        return false;
    Mcp mcp = {settings, stdio_open(), .listeners = json_array(), .key = digest_random()};
    while (poll_once(&mcp, signals))
        continue;
    for (Task *task = mcp.tasks; task; task = task->next)
        task_cancel(&mcp, task);
    tasks_sweep(&mcp);
    json_decref(mcp.listeners);
    json_decref(mcp.capabilities);
    stdio_close(&mcp.stdio);
    return true;
}
