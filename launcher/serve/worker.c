#include "serve/worker.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>

#include "call.h"
#include "serve/lending.h"
#include "serve/question.h"
#include "serve/wire.h"

typedef struct {
    const Server *server;
    Order order;
    Link link;
    bool may_elicit;
} Worker;

/* Other clients' connections must close when the server closes them, and the MCP server's own
 * streams are the protocol. In a group of its own, it is spared the server's Ctrl-C. */
static bool part_from_server(Link link, Error *error)
{
    unsigned low = (unsigned)(link.recall < 0 ? link.fd : MIN(link.fd, link.recall));
    unsigned high = (unsigned)MAX(link.fd, link.recall);
    close_range(STDERR_FILENO + 1, low - 1, 0);
    close_range(low + 1, high - 1, 0);
    close_range(high + 1, ~0U, 0);
    setpgid(0, 0);
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    SCOPED_FD int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    return (dup2(nothing, STDIN_FILENO) >= 0 && dup2(nothing, STDOUT_FILENO) >= 0) ||
           fail(error, REASON_PROTECTION_UNAVAILABLE,
                "cannot open /dev/null: %m; give the server one");
}

static void announce_wait(void *context, const char *approval_id)
{
    wire_send_waiting(((Worker *)context)->link.fd, approval_id);
}

static void deliver(void *context, Result *result)
{
    const Worker *worker = context;
    bool asks = worker->may_elicit && result->outcome.reason == REASON_REQUIRES_APPROVAL;
    SCOPED_JSON json_t *question =
        asks ? question_for(worker->server->settings.state_folder, result->approval_id) : NULL;
    SCOPED(printout_free) Printout printout = printout_of(result, worker->order.form);
    wire_send_done(worker->link.fd, &printout, question);
}

static Request request_of(Worker *worker, const Job *job)
{
    const Request *settings = &worker->server->settings;
    const Order *order = &worker->order;
    Request request = order->request;
    request.manifest = settings->manifest;
    request.loaded = job->loads_manifest ? NULL : &worker->server->manifest;
    request.state_folder = settings->state_folder;
    request.cgroup = settings->cgroup;
    request.enforcer = settings->enforcer;
    request.allow_missing = settings->allow_missing;
    request.captures_output = order->form != PRINT_PLAIN || !order->has_streams;
    request.wait_ms = worker->may_elicit ? 0 : request.wait_ms;
    request.recipient = (Recipient){announce_wait, deliver, worker};
    request.link = &worker->link;
    request.peer = job->peer;
    return request;
}

static bool list_tools(const Worker *worker, Request request, Error *error)
{
    SCOPED(manifest_free) Manifest own = {0};
    SCOPED(printout_free) Printout printout = {0};
    if (!check_overreach(worker->order.overreach, error) ||
        (!request.loaded && !manifest_load(&own, request.manifest, error)) ||
        !listing_print(request.loaded ?: &own, request, worker->order.listing, &printout, error))
        return false;
    wire_send_done(worker->link.fd, &printout, NULL);
    return true;
}

static bool enter_folder(const char *folder, Error *error)
{
    return chdir(folder) == 0 ||
           fail(error, REASON_MANIFEST_INVALID,
                "cannot enter the manifest's folder %s: %m; restore it", folder);
}

/* A client that has not got `ready` knows that nothing has run. */
static void call_tool(const Worker *worker, const Request *request)
{
    const Order *order = &worker->order;
    const Manifest *manifest = &worker->server->manifest;
    SCOPED(result_free) Result result = {0};
    Error error;
    bool is_whole = check_overreach(order->overreach, &error) &&
                    (wire_send_ready(worker->link.fd) ||
                     fail(&error, REASON_CANCELLED, "the caller had gone before anything ran")) &&
                    (!order->has_streams || streams_borrow(worker->link.fd, &error)) &&
                    enter_folder(manifest->folder, &error) &&
                    (!order->verdict || !manifest->approvals.elicit.value ||
                     question_settle(request, order->verdict, &error));
    if (is_whole)
        call_run(request, &result);
    else
        call_refuse(request, &error, &result);
}

static void work(const Server *server, const Job *job)
{
    SCOPED(arena_free) Arena arena = {0};
    Worker worker = {server, job->order ? *job->order : (Order){0}, {job->link, server->recall[0]}};
    const Order *order = &worker.order;
    Error error;
    bool is_fine = part_from_server(worker.link, &error) &&
                   (job->order || order_read(&arena, job->line, &worker.order, &error));
    worker.may_elicit = order->can_elicit && server->manifest.approvals.elicit.value;
    Request request = request_of(&worker, job);
    if (is_fine && order->kind == ORDER_CALL)
        call_tool(&worker, &request);
    else if (!is_fine || !list_tools(&worker, request, &error))
        wire_send_error(job->link, &error);
}

pid_t worker_start(const Server *server, Job job, Error *error)
{
    pid_t pid = fork();
    if (pid == 0) {
        work(server, &job);
        _exit(0);
    }
    if (pid < 0)
        error_set(error, REASON_PROTECTION_UNAVAILABLE, 0,
                  "cannot start a process for the call: %m; raise the server's limit on processes "
                  "or memory");
    return pid;
}
