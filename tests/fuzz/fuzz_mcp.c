/* What an MCP client sends. No task is started. */
#include "server/mcp/internal.h"
#include "support.h"

/* Each call has to reach its worker as it came. */
static void check_request(Arena *arena, const ClientRequest *request)
{
    SCOPED(buffer_free) Buffer line = {0};
    ClientRequest read;
    client_request_write(request, &line);
    if (request->kind != REQUEST_CALL || !*request->call.tool)
        return;
    expect(client_request_read(arena, (Bytes){line.data, line.size}, &read, &(Error){0}));
    expect(equal(read.call.tool, request->call.tool));
    expect(equal(read.call.arguments.data, request->call.arguments.data));
}

void fuzz(Arena *arena, Bytes input)
{
    SCOPED_JSON json_t *question = json_pack("{ss ss}", "approval_id", "ap_1", "message", "Run?");
    Mcp mcp = {0};
    bool is_too_long;
    buffer_add(&mcp.stdio.input, input.data, input.size);
    for (Bytes line; stdio_take_line(&mcp.stdio, &line, &is_too_long);) {
        take_line(&mcp, line, is_too_long || line.size % 64 == 0);
        for (Task *task = mcp.tasks; task; task = task->next) {
            check_request(arena, &task->request);
            if (task->state == TASK_QUEUED && task->options.can_elicit)
                elicit_ask(&mcp, task, question);
        }
        tasks_sweep(&mcp);
    }
    for (Task *task = mcp.tasks; task; task = task->next)
        task_cancel(&mcp, task);
    tasks_sweep(&mcp);
    expect_json_lines(&mcp.stdio.output);
    json_decref(mcp.capabilities);
    buffer_free(&mcp.stdio.input);
    buffer_free(&mcp.stdio.output);
}
