#include "server/workers/fulfil.h"

#include "call/call.h"
#include "server/workers/lending.h"
#include "server/workers/order.h"
#include "server/workers/wire.h"

typedef struct {
    const Server *server;
    Link link;
    Brief brief;
    Order order;
} Job;

static bool may_elicit(const Job *job)
{
    return job->brief.can_elicit && job->server->manifest.approvals.elicit.value;
}

static void announce_wait(void *job, const char *approval_id)
{
    wire_send_waiting(((Job *)job)->link.fd, approval_id);
}

static void deliver(void *context, Result *result)
{
    const Job *job = context;
    bool asks = may_elicit(job) && result->outcome.reason == REASON_REQUIRES_APPROVAL;
    SCOPED_JSON json_t *question =
        asks ? question_for(job->server->host.state_folder, result->approval_id) : NULL;
    SCOPED(printout_free) Printout printout = printout_of(result, job->order.form);
    wire_send_done(job->link.fd, &printout, question);
}

static CallInput input_of(Job *job, Store *store)
{
    const Order *order = &job->order;
    CallInput input = {
        order->request, job->brief.caller, job->server->host,
        .route = {.captures_output = order->form != PRINT_PLAIN || !order->has_streams,
                  .is_plain = order->form == PRINT_PLAIN,
                  .is_for_mcp = order->form == PRINT_MCP,
                  &job->link,
                  announce_wait,
                  deliver,
                  job}};
    input.request.wait_ms = may_elicit(job) ? 0 : order->request.wait_ms;
    input.caller.via = input.host.sidecar.socket ? "sidecar" : "mcp";
    if (input.caller.proof == PROOF_SAME_USER)
        input.caller.pid = getpid(); /* the launcher's, as on the command line */
    input.host.manifest = job->brief.loads_manifest ? NULL : &job->server->manifest;
    input.host.opened_store = store;
    return input;
}

static bool list_tools(const Job *job, const CallInput *input, Error *error)
{
    SCOPED(manifest_free) Manifest own = {0};
    SCOPED(printout_free) Printout printout = {0};
    Host host = input->host;
    host.manifest = host.manifest ?: &own;
    if (!check_overreach(job->order.overreach, error) ||
        (host.manifest == &own && !manifest_load(&own, host.manifest_path, error)) ||
        !listing_print(&host, input->caller, &input->request, job->order.listing, &printout, error))
        return false;
    wire_send_done(job->link.fd, &printout, NULL);
    return true;
}

static bool enter_folder(const char *folder, Error *error)
{
    return chdir(folder) == 0 ||
           fail(error, REASON_MANIFEST_INVALID,
                "cannot enter the manifest's folder %s: %m; restore it", folder);
}

/* A client that has not got `ready` knows that nothing has run. */
static void call_tool(const Job *job, const CallInput *input)
{
    const Manifest *manifest = &job->server->manifest;
    UserAnswer verdict = manifest->approvals.elicit.value ? job->brief.verdict : USER_UNDECIDED;
    SCOPED(result_free) Result result = {0};
    Error error;
    bool is_whole = check_overreach(job->order.overreach, &error) &&
                    (wire_send_ready(job->link.fd) ||
                     fail(&error, REASON_CANCELLED, "the caller had gone before anything ran")) &&
                    (!job->order.has_streams || streams_borrow(job->link.fd, &error)) &&
                    enter_folder(manifest->folder, &error) &&
                    (verdict == USER_UNDECIDED || question_settle(input, verdict, &error));
    if (is_whole)
        call_run(input, &result);
    else
        call_refuse(input, &error, &result);
}

void order_carry_out(const Server *server, Link link, Bytes line, Brief brief, Store *store)
{
    SCOPED(arena_free) Arena arena = {0};
    Job job = {server, link, brief};
    Error error;
    bool is_read = order_read(&arena, line, &job.order, &error);
    CallInput input = input_of(&job, store);
    if (is_read && job.order.kind == ORDER_CALL)
        call_tool(&job, &input);
    else if (!is_read || !list_tools(&job, &input, &error))
        wire_send_error(link.fd, &error);
}
