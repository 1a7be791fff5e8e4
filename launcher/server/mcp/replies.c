/* What the server writes. */
#include "base/version.h"
#include "server/mcp/internal.h"

/* The official clients hang up at 10 MiB, and count the start of the next message too. */
#define LONGEST_ANSWER (10 * MIB - 256 * KIB)

void send_message(Mcp *mcp, json_t *fields)
{
    SCOPED_JSON json_t *message = json_pack("{ss}", "jsonrpc", "2.0");
    json_object_update_new(message, fields);
    buffer_add_json(&mcp->stdio.output, message);
}

void send_error(Mcp *mcp, const json_t *id, json_t *error)
{
    send_message(mcp, json_pack("{sO* so}", "id", id, "error", error));
}

json_t *server_info(void)
{
    return json_pack("{ss ss}", "name", "reach", "version", REACH_VERSION);
}

json_t *never_cached(void)
{
    return json_pack("{si ss}", "ttlMs", 0, "cacheScope", "private");
}

/* A tool's output is never parsed again, so that no number loses a digit. */
void send_result(Mcp *mcp, const json_t *id, bool is_modern, json_t *fields, const Buffer *object)
{
    Buffer *output = &mcp->stdio.output;
    if (object && object->size > LONGEST_ANSWER) {
        json_decref(fields);
        send_error(mcp, id,
                   rpc_error(RPC_INTERNAL_ERROR,
                             "the result is too large for a client, and the tool may have run; "
                             "upgrade the sidecar, which then cuts it"));
        return;
    }
    if (is_modern)
        json_object_update_missing_new(
            fields, json_pack("{ss s{so}}", "resultType", "complete", "_meta",
                              "io.modelcontextprotocol/serverInfo", server_info()));
    bool has_fields = json_object_size(fields);
    send_message(mcp, json_pack("{sO so}", "id", id, "result", fields));
    if (!object || object->size <= strlen("{}\n"))
        return;
    buffer_cut(output, output->size - strlen("}}\n"));
    buffer_add_text(output, has_fields ? "," : "");
    buffer_add(output, object->data + 1, object->size - strlen("{\n"));
    buffer_add_text(output, "}\n");
}
