/* A line from somebody's MCP server. Whatever is made of it has to be JSON again. */
#include "call/mcp/results.h"
#include "policy/manifest/lock.h"
#include "support.h"

static void check_output(const ServerMessage *response, bool is_of_tool)
{
    SCOPED(server_output_free) ServerOutput output = server_output_of(response, is_of_tool);
    expect(!output.attachments.size || is_json(output.attachments.data, output.attachments.size));
    expect(!output.structured.size || is_json(output.structured.data, output.structured.size));
}

void fuzz(Arena *arena, Bytes input)
{
    (void)arena;
    Bytes line = take_first_line(&input);
    SCOPED(server_message_free) ServerMessage message = server_message_read(line.data, line.size);
    if (message.method && message.id.start) {
        SCOPED(buffer_free) Buffer answer = {0};
        server_response_write(&answer, message.id, json_pack("{s{}}", "result"));
        expect(is_json(answer.data, answer.size));
    } else if (message.whole && !message.method) {
        check_output(&message, true);
        check_output(&message, false);
        SCOPED_JSON json_t *entry = lock_entry_of(json_object_get(message.whole, "result"));
        SCOPED_JSON json_t *again = lock_entry_of(entry);
        expect(equal(lock_digest(entry).hex, lock_digest(again).hex));
    }
}
