#include "server/workers/dispatch.h"

#include <poll.h>

#include "audit/journal/decisions.h"
#include "base/buffer.h"
#include "base/passing.h"
#include "base/value.h"
#include "call/call.h"
#include "policy/gates/extension.h"
#include "sandbox/client/streams.h"
#include "sandbox/monitor/checks.h"
#include "server/protocol/client_request.h"
#include "server/protocol/wire.h"

enum {
    STREAMS_TIMEOUT_MS = 10000
};

typedef struct {
    const Server *server;
    Link link;
    WorkerOptions options;
    ClientRequest request;
} Dispatch;

#define LONGEST_QUESTION (16 * KIB)

static const char *const SHOWN_FIELDS[] = {"arguments", "command", "why",         "agent",
                                           "user",      "role",    "environment", "session"};

/* Its `approval_id`, and the `message` that says exactly what would run. NULL where it is not
 * the user's to decide, or too long to be read in a dialog. The caller frees it. */
static json_t *elicitation_question(const char *state_folder, const char *approval_id)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(store_free) Store store = {&arena, state_folder};
    SCOPED(buffer_free) Buffer text = {0};
    Approval approval = approval_by_id(&store, approval_id);
    if (!approval_is_for_user(&approval))
        return NULL;
    const char *tool = json_string_at(approval.request, "tool");
    if (approval_is_extension(&approval))
        buffer_add_line(&text, "May the agent have the %s %s, for the rest of this session?",
                        tool ? "tool" : "source", tool ?: json_text_at(approval.request, "source"));
    else
        buffer_add_line(&text, "May %s run, once?", tool);
    for (size_t i = 0; i < COUNT(SHOWN_FIELDS); i++) {
        const json_t *value = json_object_get(approval.request, SHOWN_FIELDS[i]);
        if (value)
            buffer_add_line(&text, "%s: %s", SHOWN_FIELDS[i], value_spelling(&arena, value));
    }
    return text.size > LONGEST_QUESTION ? NULL
                                        : json_pack("{ss so}", "approval_id", approval.id,
                                                    "message", json_output(text.data, text.size));
}

/* Records the verdict on the request's approval, unless somebody has decided it already. */
static bool elicitation_record(const CallInput *input, UserAnswer verdict, Error *error)
{
    const Request *request = &input->request;
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(store_free)
    Store store = {&arena, input->host.state_folder, .mode = STORE_WRITES_DURABLY};
    Approval approval = approval_by_id(&store, request->approval);
    if (!approval_is_for_user(&approval))
        return store_works(&store, error);
    bool approves = verdict == USER_APPROVES;
    approval_decide(&store, &approval, approves,
                    decision_by(input->caller, request->names.user ?: "the MCP client's user",
                                "asked through the MCP client"));
    return decision_commit(
        &store, record_approval(input->caller, approves ? "approve" : "deny", &approval), error);
}

static bool may_elicit(const Dispatch *dispatch)
{
    return dispatch->options.can_elicit && dispatch->server->manifest.approvals.elicit.value;
}

static void announce_wait(void *dispatch, const char *approval_id)
{
    wire_send_waiting(((Dispatch *)dispatch)->link.fd, approval_id);
}

static void report_progress(void *dispatch, double progress, double total, const char *message)
{
    wire_send_progress(((Dispatch *)dispatch)->link.fd, progress, total, message);
}

static json_t *ask_client(void *dispatch, json_t *request)
{
    return wire_ask(((Dispatch *)dispatch)->link.fd, request);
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
                  dispatch,
                  request->wants_progress ? report_progress : NULL,
                  request->takes_requests ? ask_client : NULL}};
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

/* Makes the client's standard streams this process's own. */
static bool receive_streams(int link, Error *error)
{
    int streams[3] = {-1, -1, -1};
    char byte;
    bool are_fine = poll(&(struct pollfd){link, POLLIN}, 1, STREAMS_TIMEOUT_MS) > 0 &&
                    receive_with_fds(link, &byte, sizeof byte, streams, COUNT(streams));
    for (int number = 0; number <= STDERR_FILENO; number++)
        are_fine =
            are_fine && is_plain_stream(streams[number]) && dup2(streams[number], number) >= 0;
    streams_close(streams);
    return are_fine || fail(error, REASON_USAGE,
                            "the caller's three standard streams did not come within 10 s, or one "
                            "is no stream; use a pipe, socket, terminal or ordinary file for each");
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
        (!dispatch->request.has_streams || receive_streams(dispatch->link.fd, &error)) &&
        (chdir(manifest->folder) == 0 ||
         fail(&error, REASON_MANIFEST_INVALID,
              "cannot enter the manifest's folder %s: %m; restore it", manifest->folder)) &&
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
