/* The methods, in revision 2026-07-28 and in those with a handshake. */
#include "server/mcp/internal.h"

/* An answer repeats it, and needs its room for the result. */
#define LONGEST_ID (64 * KIB)

/* Newest first. All but the first start with `initialize`. */
static const char *VERSIONS[] = {"2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26",
                                 "2024-11-05"};
static const Strings ALL_VERSIONS = {VERSIONS, COUNT(VERSIONS)};
static const Strings HANDSHAKE_VERSIONS = {VERSIONS + 1, COUNT(VERSIONS) - 1};

static const char INSTRUCTIONS[] = "Each tool runs in a sandbox. A refusal is a tool error with a "
                                   "fixed reason: act on it, and look "
                                   "for no way round. A call that is pending_approval runs once a "
                                   "person has approved it and you make it again unchanged.";

typedef struct {
    Mcp *mcp;
    Arena arena;
    RpcMessage message;
    const json_t *meta;
    bool is_modern;
} Incoming;

/* Each returns NULL, or the error to answer with. */
typedef json_t *Method(Incoming *incoming);

static json_t *answer(const Incoming *incoming, json_t *fields)
{
    send_result(incoming->mcp, incoming->message.id, incoming->is_modern, fields, NULL);
    return NULL;
}

static json_t *introduction(void)
{
    return json_pack("{s{s{sb}} ss}", "capabilities", "tools", "listChanged", true, "instructions",
                     INSTRUCTIONS);
}

static json_t *initialize(Incoming *incoming)
{
    Mcp *mcp = incoming->mcp;
    const char *wanted = json_text_at(incoming->message.params, "protocolVersion");
    json_t *fields = introduction();
    mcp->is_initialized = true;
    json_decref(mcp->capabilities);
    mcp->capabilities = json_incref(json_object_get(incoming->message.params, "capabilities"));
    json_object_update_new(fields, json_pack("{ss so}", "protocolVersion",
                                             strings_contain(HANDSHAKE_VERSIONS, wanted)
                                                 ? wanted
                                                 : HANDSHAKE_VERSIONS.items[0],
                                             "serverInfo", server_info()));
    incoming->is_modern = false;
    return answer(incoming, fields);
}

static json_t *discover(Incoming *incoming)
{
    json_t *fields = introduction();
    json_object_set_new(fields, "supportedVersions", json_names(ALL_VERSIONS));
    json_object_update_new(fields, never_cached());
    incoming->is_modern = true;
    return answer(incoming, fields);
}

static json_t *acknowledge(Incoming *incoming)
{
    return answer(incoming, json_object());
}

/* Some clients ask for these whatever the server has said of itself, and take an error amiss. */
static json_t *list_nothing(Incoming *incoming)
{
    const char *method = incoming->message.method;
    json_t *fields = incoming->is_modern ? never_cached() : json_object();
    json_object_set_new(fields,
                        equal(method, "prompts/list")     ? "prompts"
                        : equal(method, "resources/list") ? "resources"
                                                          : "resourceTemplates",
                        json_array());
    return answer(incoming, fields);
}

static json_t *find_no_resource(Incoming *incoming)
{
    return rpc_error(incoming->is_modern ? RPC_INVALID_PARAMS : RPC_NO_RESOURCE,
                     "there is no such resource; this server has only tools");
}

static json_t *find_no_prompt(Incoming *incoming)
{
    (void)incoming;
    return rpc_error(RPC_INVALID_PARAMS, "there is no such prompt; this server has only tools");
}

static json_t *complete_nothing(Incoming *incoming)
{
    return answer(incoming, json_pack("{s{s[]}}", "completion", "values"));
}

static json_t *subscribe(Incoming *incoming)
{
    return list_listen(incoming->mcp, incoming->message.id,
                       json_object_get(incoming->message.params, "notifications"));
}

static Task *add_task(Incoming *incoming, ClientRequest request)
{
    Task *task =
        task_add(incoming->mcp, &incoming->arena, incoming->message.id, incoming->is_modern);
    task->request = request;
    return task;
}

static json_t *list_tools(Incoming *incoming)
{
    const char *cursor = json_text_at(incoming->message.params, "cursor");
    Task *task = add_task(incoming, list_request(incoming->mcp));
    task->cursor = *cursor ? arena_copy(&task->arena, cursor) : NULL;
    return NULL;
}

static json_t *call_tool(Incoming *incoming)
{
    const json_t *params = incoming->message.params;
    const char *name = json_text_at(params, "name");
    const char *traceparent = json_text_at(incoming->meta, "traceparent");
    Error error;
    if (!check_stored_text("the tool's `name`", name, &error))
        return rpc_error(RPC_INVALID_PARAMS, "%s", error.message);
    Task *task = asks_resume(incoming->mcp, &incoming->message);
    if (task) {
        task_progress_begin(task, json_object_get(incoming->meta, "progressToken"));
        return NULL;
    }
    task = add_task(incoming,
                    (ClientRequest){REQUEST_CALL, incoming->mcp->settings.request, PRINT_MCP});
    Request *call = &task->request.call;
    call->tool = arena_copy(&task->arena, name);
    call->arguments = incoming->message.arguments.data ? incoming->message.arguments
                                                       : (Bytes){arena_copy(&task->arena, "{}"), 2};
    call->traceparent = is_traceparent(traceparent) ? arena_copy(&task->arena, traceparent) : NULL;
    task_progress_begin(task, json_object_get(incoming->meta, "progressToken"));
    const json_t *capabilities = incoming->is_modern
                                     ? json_object_get(incoming->meta, META "clientCapabilities")
                                     : incoming->mcp->capabilities;
    task->can_elicit = task->options.can_elicit = can_elicit(capabilities);
    task->can_sample = json_is_object(json_object_get(capabilities, "sampling"));
    task->request.takes_requests = task->can_elicit || task->can_sample;
    if (!incoming->is_modern || elicit_resume(incoming->mcp, task, params))
        return NULL;
    task_cancel(incoming->mcp, task);
    return rpc_error(RPC_INVALID_PARAMS,
                     "`requestState` is not this server's; make the call again without it");
}

static const struct {
    const char *name;
    Method *run;
    bool needs_no_version;
} METHODS[] = {
    {"initialize", initialize, true},  {"server/discover", discover, true},
    {"ping", acknowledge, true},       {"tools/list", list_tools},
    {"tools/call", call_tool},         {"subscriptions/listen", subscribe},
    {"resources/list", list_nothing},  {"resources/templates/list", list_nothing},
    {"prompts/list", list_nothing},    {"resources/read", find_no_resource},
    {"prompts/get", find_no_prompt},   {"completion/complete", complete_nothing},
    {"logging/setLevel", acknowledge},
};

static json_t *check_version(Incoming *incoming, bool needs_none)
{
    const char *version = json_text_at(incoming->meta, META "protocolVersion");
    incoming->is_modern = equal(version, VERSIONS[0]);
    if (*version && !strings_contain(ALL_VERSIONS, version)) {
        json_t *error = rpc_error(RPC_UNSUPPORTED_VERSION, "Unsupported protocol version");
        json_object_set_new(
            error, "data",
            json_pack("{so ss}", "supported", json_names(ALL_VERSIONS), "requested", version));
        return error;
    }
    if (incoming->is_modern
            ? json_is_object(json_object_get(incoming->meta, META "clientCapabilities"))
            : needs_none || incoming->mcp->is_initialized)
        return NULL;
    return rpc_error(RPC_INVALID_PARAMS,
                     "give " META "protocolVersion %s and " META
                     "clientCapabilities in `_meta`, or send `initialize` first",
                     VERSIONS[0]);
}

static json_t *take_request(Incoming *incoming)
{
    const RpcMessage *message = &incoming->message;
    incoming->meta = json_object_get(message->params, "_meta");
    if (json_string_length(message->id) > LONGEST_ID)
        return rpc_error(RPC_INVALID_REQUEST,
                         "the `id` is longer than the limit of 64 KiB; give a shorter one");
    if (task_with_id(incoming->mcp, message->id))
        return rpc_error(RPC_INVALID_REQUEST,
                         "a request with this `id` is still running; give each its own");
    for (size_t i = 0; i < COUNT(METHODS); i++)
        if (equal(METHODS[i].name, message->method))
            return check_version(incoming, METHODS[i].needs_no_version) ?: METHODS[i].run(incoming);
    return rpc_error(RPC_NO_METHOD, "there is no method `%.80s`; this server has only tools",
                     message->method);
}

static void take_notification(Mcp *mcp, const RpcMessage *message)
{
    const json_t *id = json_object_get(message->params, "requestId");
    Task *task = task_with_id(mcp, id);
    if (!equal(message->method, "notifications/cancelled"))
        return;
    list_forget_listener(mcp, id);
    if (task)
        task_cancel(mcp, task);
}

void take_line(Mcp *mcp, Bytes line, bool is_too_long)
{
    Incoming incoming = {mcp};
    const RpcMessage *message = &incoming.message;
    if (is_too_long)
        rpc_salvage_id(line, &incoming.message);
    json_t *error = !is_too_long
                        ? rpc_read(&incoming.arena, line, &incoming.message)
                        : rpc_error(RPC_INVALID_REQUEST,
                                    "the message is larger than the limit of 8 MiB; send less");
    if (!error && !message->method) {
        elicit_take_response(mcp, message);
        asks_take_response(mcp, message);
    } else if (!error && !message->id) {
        take_notification(mcp, message);
    } else if (error || (error = take_request(&incoming))) {
        send_error(mcp, message->id, error);
    }
    json_decref(message->whole);
    arena_free(&incoming.arena);
}
