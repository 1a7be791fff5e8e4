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
    Visitor peer;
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
        asks ? question_for(job->server->settings.state_folder, result->approval_id) : NULL;
    SCOPED(printout_free) Printout printout = printout_of(result, job->order.form);
    wire_send_done(job->link.fd, &printout, question);
}

static Request request_of(Job *job)
{
    const Request *settings = &job->server->settings;
    const Order *order = &job->order;
    Request request = order->request;
    request.manifest = settings->manifest;
    request.loaded = job->brief.loads_manifest ? NULL : &job->server->manifest;
    request.state_folder = settings->state_folder;
    request.cgroup = settings->cgroup;
    request.enforcer = settings->enforcer;
    request.allow_missing = settings->allow_missing;
    request.captures_output = order->form != PRINT_PLAIN || !order->has_streams;
    request.is_plain = order->form == PRINT_PLAIN;
    request.is_for_mcp = order->form == PRINT_MCP;
    request.wait_ms = may_elicit(job) ? 0 : request.wait_ms;
    request.recipient = (Recipient){announce_wait, deliver, job};
    request.link = &job->link;
    if (settings->peer) {
        job->peer = *settings->peer;
        job->peer.uid = job->brief.credentials.uid;
        job->peer.pid = job->brief.credentials.pid;
        request.peer = &job->peer;
    }
    return request;
}

static bool list_tools(const Job *job, Request request, Error *error)
{
    SCOPED(manifest_free) Manifest own = {0};
    SCOPED(printout_free) Printout printout = {0};
    if (!check_overreach(job->order.overreach, error) ||
        (!request.loaded && !manifest_load(&own, request.manifest, error)) ||
        !listing_print(request.loaded ?: &own, request, job->order.listing, &printout, error))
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
static void call_tool(const Job *job, const Request *request)
{
    const Manifest *manifest = &job->server->manifest;
    Consent verdict = manifest->approvals.elicit.value ? job->brief.verdict : CONSENT_OPEN;
    SCOPED(result_free) Result result = {0};
    Error error;
    bool is_whole = check_overreach(job->order.overreach, &error) &&
                    (wire_send_ready(job->link.fd) ||
                     fail(&error, REASON_CANCELLED, "the caller had gone before anything ran")) &&
                    (!job->order.has_streams || streams_borrow(job->link.fd, &error)) &&
                    enter_folder(manifest->folder, &error) &&
                    (verdict == CONSENT_OPEN || question_settle(request, verdict, &error));
    if (is_whole)
        call_run(request, &result);
    else
        call_refuse(request, &error, &result);
}

void order_carry_out(const Server *server, Link link, Bytes line, Brief brief, Store *store)
{
    SCOPED(arena_free) Arena arena = {0};
    Job job = {server, link, brief};
    Error error;
    bool is_read = order_read(&arena, line, &job.order, &error);
    Request request = request_of(&job);
    request.opened_store = store;
    if (is_read && job.order.kind == ORDER_CALL)
        call_tool(&job, &request);
    else if (!is_read || !list_tools(&job, request, &error))
        wire_send_error(link.fd, &error);
}
