/* The list of tools: its pages, and telling a client that it has changed. */
#include "base/clock.h"
#include "server/mcp/internal.h"

enum {
    CHECK_EVERY_MS = 1000,
    CHECK_LARGE_EVERY_MS = 5000,
    MOST_LISTENERS = 64,
};

/* Making a larger one takes a share of a processor that an idle server should not use. */
#define LARGE_LIST (256 * KIB)
#define LIST_CHANGED "notifications/tools/list_changed"

ClientRequest list_request(const Mcp *mcp)
{
    return (ClientRequest){REQUEST_TOOLS, mcp->settings.request, PRINT_MCP,
                           .listing = {LISTING_MCP, .only_runnable = true, .has_builtins = true}};
}

/* A cursor is the name of a page's first tool, so a page starts right in a list that has changed.
 * Returns NULL, or the error to answer with. */
static json_t *cut_page(const Buffer *list, const char *cursor, json_t *page)
{
    SCOPED_JSON json_t *whole = json_loadb(list->data, list->size, JSON_ALLOW_NUL, NULL);
    json_t *tools = json_array();
    json_object_set_new(page, "tools", tools);
    size_t size = 0;
    size_t index;
    json_t *tool;
    json_array_foreach(json_object_get(whole, "tools"), index, tool) {
        const char *name = json_text_at(tool, "name");
        if (cursor && !size && !equal(name, cursor))
            continue;
        SCOPED_MEMORY char *text = json_line(tool);
        if (strlen(text) >= MCP_MOST_BYTES)
            return rpc_error(RPC_INTERNAL_ERROR,
                             "the tool %.200s takes over 9 MiB in the list, which no client "
                             "takes; shorten its description and schemas",
                             name);
        if ((size += strlen(text) + 1) > MCP_MOST_BYTES) {
            json_object_set_new(page, "nextCursor", json_string(name));
            break;
        }
        json_array_append(tools, tool);
    }
    return size ? NULL
                : rpc_error(RPC_INVALID_PARAMS,
                            "no page starts at this `cursor`; start again without it");
}

static json_t *for_listener(const json_t *id)
{
    return json_pack("{s{sO}}", "_meta", META "subscriptionId", id);
}

json_t *list_listen(Mcp *mcp, json_t *id, const json_t *filter)
{
    bool wants_tools = json_flag_at(filter, "toolsListChanged");
    if (json_array_size(mcp->listeners) >= MOST_LISTENERS)
        return rpc_error(RPC_INVALID_REQUEST, "%d subscriptions are open already; cancel one",
                         MOST_LISTENERS);
    json_t *params = for_listener(id);
    json_object_set_new(params, "notifications",
                        json_pack("{so*}", "toolsListChanged", wants_tools ? json_true() : NULL));
    send_message(mcp, json_pack("{ss so}", "method", "notifications/subscriptions/acknowledged",
                                "params", params));
    if (wants_tools)
        json_array_append(mcp->listeners, id);
    list_check_soon(mcp);
    return NULL;
}

void list_forget_listener(Mcp *mcp, const json_t *id)
{
    for (size_t i = json_array_size(mcp->listeners); i-- > 0;)
        if (json_equal(json_array_get(mcp->listeners, i), id))
            json_array_remove(mcp->listeners, i);
}

static bool is_watched(const Mcp *mcp)
{
    return *mcp->listed.hex && (mcp->tells_unasked || json_array_size(mcp->listeners));
}

void list_check_soon(Mcp *mcp)
{
    if (is_watched(mcp))
        mcp->next_check_ms = monotonic_us() / 1000;
}

static void tell_of_change(Mcp *mcp)
{
    if (mcp->tells_unasked)
        send_message(mcp, json_pack("{ss}", "method", LIST_CHANGED));
    for (size_t i = 0; i < json_array_size(mcp->listeners); i++)
        send_message(mcp, json_pack("{ss so}", "method", LIST_CHANGED, "params",
                                    for_listener(json_array_get(mcp->listeners, i))));
}

/* A list that could not be made counts as an empty text, so the client hears when it is back. */
static void note_list(Mcp *mcp, const Task *task, bool has_failed)
{
    const Buffer *list = &task->exchange.printed.output;
    Digest digest = digest_of(buffer_text(list), list->size);
    mcp->tells_unasked |= task->id && !task->is_modern;
    if (!task->id && !has_failed && !equal(digest.hex, mcp->listed.hex))
        tell_of_change(mcp);
    if (task->id || !has_failed)
        mcp->listed = digest;
    if (is_watched(mcp))
        mcp->next_check_ms = monotonic_us() / 1000 +
                             (list->size > LARGE_LIST ? CHECK_LARGE_EVERY_MS : CHECK_EVERY_MS);
}

void list_answer(Mcp *mcp, const Task *task)
{
    const CallOutput *printed = &task->exchange.printed;
    const Error *failure = &task->exchange.failure;
    bool has_failed = failure->reason != REASON_OK;
    bool is_whole = !task->cursor && printed->output.size <= MCP_MOST_BYTES;
    note_list(mcp, task, has_failed);
    if (!task->id)
        return;
    if (has_failed) {
        server_log_line("%s", failure->message);
        send_error(mcp, task->id,
                   rpc_error(RPC_INTERNAL_ERROR, "%s: %s", error_name(failure), failure->message));
        return;
    }
    server_log(&printed->notes);
    SCOPED_JSON json_t *fields = task->is_modern ? never_cached() : json_object();
    json_t *error = is_whole ? NULL : cut_page(&printed->output, task->cursor, fields);
    if (error)
        send_error(mcp, task->id, error);
    else
        send_result(mcp, task->id, task->is_modern, json_incref(fields),
                    is_whole ? &printed->output : NULL);
}
