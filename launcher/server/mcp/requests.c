/* The methods, in revision 2026-07-28 and in those with a handshake. */
#include "server/mcp/parts.h"

#define META "io.modelcontextprotocol/"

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
} Asked;

/* Each returns NULL, or the error to answer with. */
typedef json_t *Method(Asked *asked);

static json_t *answer(const Asked *asked, json_t *fields)
{
    send_result(asked->mcp, asked->message.id, asked->is_modern, fields, NULL);
    return NULL;
}

static json_t *introduction(bool tells_of_changes)
{
    return json_pack("{s{s{sb}} ss}", "capabilities", "tools", "listChanged", tells_of_changes,
                     "instructions", INSTRUCTIONS);
}

static json_t *initialize(Asked *asked)
{
    Mcp *mcp = asked->mcp;
    const char *wanted = json_text_at(asked->message.params, "protocolVersion");
    json_t *fields = introduction(true);
    mcp->has_shaken_hands = true;
    mcp->handshake_can_elicit = can_elicit(json_object_get(asked->message.params, "capabilities"));
    json_object_update_new(fields, json_pack("{ss so}", "protocolVersion",
                                             strings_contain(HANDSHAKE_VERSIONS, wanted)
                                                 ? wanted
                                                 : HANDSHAKE_VERSIONS.items[0],
                                             "serverInfo", server_info(mcp)));
    asked->is_modern = false;
    return answer(asked, fields);
}

static json_t *discover(Asked *asked)
{
    json_t *fields = introduction(false);
    json_object_set_new(fields, "supportedVersions", json_names(ALL_VERSIONS));
    json_object_update_new(fields, never_cached());
    asked->is_modern = true;
    return answer(asked, fields);
}

static json_t *ping(Asked *asked)
{
    return answer(asked, json_object());
}

static Task *add_task(Asked *asked, Order order)
{
    Task *task = task_add(asked->mcp, &asked->arena, asked->message.id, asked->is_modern);
    task->order = order;
    return task;
}

static json_t *list_tools(Asked *asked)
{
    const char *cursor = json_text_at(asked->message.params, "cursor");
    Task *task = add_task(asked, list_order(asked->mcp));
    task->cursor = *cursor ? arena_copy(&task->arena, cursor) : NULL;
    return NULL;
}

static json_t *call_tool(Asked *asked)
{
    const json_t *params = asked->message.params;
    const char *name = json_text_at(params, "name");
    const char *traceparent = json_text_at(asked->meta, "traceparent");
    Error error;
    if (!check_stored_text("the tool's `name`", name, &error))
        return rpc_error(RPC_INVALID_PARAMS, "%s", error.message);
    Task *task = add_task(asked, (Order){ORDER_CALL, asked->mcp->settings.request, PRINT_MCP});
    Request *request = &task->order.request;
    request->tool = arena_copy(&task->arena, name);
    request->arguments = asked->message.arguments.data ? asked->message.arguments
                                                       : (Bytes){arena_copy(&task->arena, "{}"), 2};
    request->traceparent =
        is_traceparent(traceparent) ? arena_copy(&task->arena, traceparent) : NULL;
    task->brief.can_elicit =
        asked->is_modern ? can_elicit(json_object_get(asked->meta, META "clientCapabilities"))
                         : asked->mcp->handshake_can_elicit;
    if (!asked->is_modern || elicit_resume(asked->mcp, task, params))
        return NULL;
    task_cancel(asked->mcp, task);
    return rpc_error(RPC_INVALID_PARAMS,
                     "`requestState` is not this server's; make the call again without it");
}

static const struct {
    const char *name;
    Method *run;
    bool needs_no_version;
} METHODS[] = {
    {"initialize", initialize, true}, {"server/discover", discover, true}, {"ping", ping, true},
    {"tools/list", list_tools},       {"tools/call", call_tool},
};

static json_t *check_version(Asked *asked, bool needs_none)
{
    const char *version = json_text_at(asked->meta, META "protocolVersion");
    asked->is_modern = equal(version, VERSIONS[0]);
    if (*version && !strings_contain(ALL_VERSIONS, version)) {
        json_t *error = rpc_error(RPC_UNSUPPORTED_VERSION, "Unsupported protocol version");
        json_object_set_new(
            error, "data",
            json_pack("{so ss}", "supported", json_names(ALL_VERSIONS), "requested", version));
        return error;
    }
    if (asked->is_modern ? json_is_object(json_object_get(asked->meta, META "clientCapabilities"))
                         : needs_none || asked->mcp->has_shaken_hands)
        return NULL;
    return rpc_error(RPC_INVALID_PARAMS,
                     "give " META "protocolVersion %s and " META
                     "clientCapabilities in `_meta`, or send `initialize` first",
                     VERSIONS[0]);
}

static json_t *take_request(Asked *asked)
{
    const RpcMessage *message = &asked->message;
    asked->meta = json_object_get(message->params, "_meta");
    if (json_string_length(message->id) > LONGEST_ID)
        return rpc_error(RPC_INVALID_REQUEST,
                         "the `id` is longer than the limit of 64 KiB; give a shorter one");
    if (task_with_id(asked->mcp, message->id))
        return rpc_error(RPC_INVALID_REQUEST,
                         "a request with this `id` is still running; give each its own");
    for (size_t i = 0; i < COUNT(METHODS); i++)
        if (equal(METHODS[i].name, message->method))
            return check_version(asked, METHODS[i].needs_no_version) ?: METHODS[i].run(asked);
    return rpc_error(RPC_NO_METHOD, "there is no method `%.80s`; this server has only tools",
                     message->method);
}

static void take_notification(Mcp *mcp, const RpcMessage *message)
{
    Task *task = task_with_id(mcp, json_object_get(message->params, "requestId"));
    if (task && equal(message->method, "notifications/cancelled"))
        task_cancel(mcp, task);
}

void take_line(Mcp *mcp, Bytes line, bool is_too_long)
{
    Asked asked = {mcp};
    const RpcMessage *message = &asked.message;
    if (is_too_long)
        rpc_salvage_id(line, &asked.message);
    json_t *error = !is_too_long
                        ? rpc_read(&asked.arena, line, &asked.message)
                        : rpc_error(RPC_INVALID_REQUEST,
                                    "the message is larger than the limit of 8 MiB; send less");
    if (!error && !message->method)
        elicit_take_response(mcp, message);
    else if (!error && !message->id)
        take_notification(mcp, message);
    else if (error || (error = take_request(&asked)))
        send_error(mcp, message->id, error);
    rpc_free(&asked.message);
    arena_free(&asked.arena);
}
