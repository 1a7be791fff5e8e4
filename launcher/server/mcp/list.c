/* The list of tools: its pages, and telling a client that it has changed. */
#include "base/clock.h"
#include "server/mcp/internal.h"

enum {
    CHECK_EVERY_MS = 5000
};

ClientRequest list_request(const Mcp *mcp)
{
    return (ClientRequest){REQUEST_TOOLS, mcp->settings.request, PRINT_MCP,
                           .listing = {LISTING_MCP, .only_runnable = true}};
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

void list_answer(Mcp *mcp, const Task *task)
{
    const CallOutput *printed = &task->exchange.printed;
    const Error *failure = &task->exchange.failure;
    bool has_failed = failure->reason != REASON_OK;
    bool is_whole = !task->cursor && printed->output.size <= MCP_MOST_BYTES;
    /* Revision 2026-07-28 has `ttlMs` instead. */
    if (!task->is_modern) {
        Digest digest = digest_of(buffer_text(&printed->output), printed->output.size);
        if (!task->id && !has_failed && !equal(digest.hex, mcp->listed.hex))
            send_message(mcp, json_pack("{ss}", "method", "notifications/tools/list_changed"));
        if (task->id || !has_failed)
            mcp->listed = digest;
        mcp->next_check_ms = monotonic_us() / 1000 + CHECK_EVERY_MS;
    }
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
