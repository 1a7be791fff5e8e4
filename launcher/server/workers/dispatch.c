#include "server/workers/dispatch.h"

#include "call/call.h"
#include "server/protocol/client_request.h"
#include "server/protocol/wire.h"
#include "server/workers/client_streams.h"

typedef struct {
    const Server *server;
    Link link;
    WorkerOptions options;
    ClientRequest request;
} Dispatch;

static bool may_elicit(const Dispatch *dispatch)
{
    return dispatch->options.can_elicit && dispatch->server->manifest.approvals.elicit.value;
}

static void announce_wait(void *dispatch, const char *approval_id)
{
    wire_send_waiting(((Dispatch *)dispatch)->link.fd, approval_id);
}

static void deliver(void *context, Result *result)
{
    const Dispatch *dispatch = context;
    bool asks = may_elicit(dispatch) && result->outcome.reason == REASON_REQUIRES_APPROVAL;
    SCOPED_JSON json_t *question =
        asks ? elicitation_question(dispatch->server->host.state_folder, result->approval_id)
             : NULL;
    SCOPED(call_output_free) CallOutput printed = call_output_of(result, dispatch->request.form);
    wire_send_done(dispatch->link.fd, &printed, question);
}

static CallInput input_of(Dispatch *dispatch, Store *store)
{
    const ClientRequest *request = &dispatch->request;
    CallInput input = {
        request->call, dispatch->options.caller, dispatch->server->host,
        .route = {.captures_output = request->form != PRINT_PLAIN || !request->has_streams,
                  .is_plain = request->form == PRINT_PLAIN,
                  .is_for_mcp = request->form == PRINT_MCP,
                  &dispatch->link,
                  announce_wait,
                  deliver,
                  dispatch}};
    input.request.wait_ms = may_elicit(dispatch) ? 0 : request->call.wait_ms;
    input.caller.via = input.host.sidecar.socket ? "sidecar" : "mcp";
    if (input.caller.proof == PROOF_SAME_USER)
        input.caller.pid = getpid(); /* the launcher's, as on the command line */
    input.host.manifest = dispatch->options.loads_manifest ? NULL : &dispatch->server->manifest;
    input.host.opened_store = store;
    return input;
}

static bool list_tools(const Dispatch *dispatch, const CallInput *input, Error *error)
{
    SCOPED(manifest_free) Manifest own = {0};
    SCOPED(call_output_free) CallOutput printed = {0};
    Host host = input->host;
    host.manifest = host.manifest ?: &own;
    if (!check_server_option(dispatch->request.server_option, error) ||
        (host.manifest == &own && !manifest_load(&own, host.manifest_path, error)) ||
        !listing_print(&host, input->caller, &input->request, dispatch->request.listing, &printed,
                       error))
        return false;
    wire_send_done(dispatch->link.fd, &printed, NULL);
    return true;
}

static bool enter_folder(const char *folder, Error *error)
{
    return chdir(folder) == 0 ||
           fail(error, REASON_MANIFEST_INVALID,
                "cannot enter the manifest's folder %s: %m; restore it", folder);
}

/* A client that has not got `ready` knows that nothing has run. */
static void call_tool(const Dispatch *dispatch, const CallInput *input)
{
    const Manifest *manifest = &dispatch->server->manifest;
    UserAnswer verdict =
        manifest->approvals.elicit.value ? dispatch->options.verdict : USER_UNDECIDED;
    SCOPED(result_free) Result result = {0};
    Error error;
    bool is_whole =
        check_server_option(dispatch->request.server_option, &error) &&
        (wire_send_ready(dispatch->link.fd) ||
         fail(&error, REASON_CANCELLED, "the caller had gone before anything ran")) &&
        (!dispatch->request.has_streams || client_streams_receive(dispatch->link.fd, &error)) &&
        enter_folder(manifest->folder, &error) &&
        (verdict == USER_UNDECIDED || elicitation_record(input, verdict, &error));
    if (is_whole)
        call_run(input, &result);
    else
        call_refuse(input, &error, &result);
}

void dispatch_request(const Server *server, Link link, Bytes line, WorkerOptions options,
                      Store *store)
{
    SCOPED(arena_free) Arena arena = {0};
    Dispatch dispatch = {server, link, options};
    Error error;
    bool is_read = client_request_read(&arena, line, &dispatch.request, &error);
    CallInput input = input_of(&dispatch, store);
    if (is_read && dispatch.request.kind == REQUEST_CALL)
        call_tool(&dispatch, &input);
    else if (!is_read || !list_tools(&dispatch, &input, &error))
        wire_send_error(link.fd, &error);
}
