/* What an MCP client sends. No task is started. */
#include "server/mcp/parts.h"
#include "support.h"

/* Each call has to reach its worker as it came. */
static void check_order(Arena *arena, const Order *order)
{
    SCOPED(buffer_free) Buffer line = {0};
    Order read;
    order_write(order, &line);
    if (order->kind != ORDER_CALL || !*order->request.tool)
        return;
    expect(order_read(arena, (Bytes){line.data, line.size}, &read, &(Error){0}));
    expect(equal(read.request.tool, order->request.tool));
    expect(equal(read.request.arguments.data, order->request.arguments.data));
}

void fuzz(Arena *arena, Bytes input)
{
    SCOPED_JSON json_t *question = json_pack("{ss ss}", "approval_id", "ap_1", "message", "Run?");
    Mcp mcp = {{.version = "1"}};
    bool is_too_long;
    buffer_add(&mcp.stdio.input, input.data, input.size);
    for (Bytes line; stdio_take_line(&mcp.stdio, &line, &is_too_long);) {
        take_line(&mcp, line, is_too_long || line.size % 64 == 0);
        for (Task *task = mcp.tasks; task; task = task->next) {
            check_order(arena, &task->order);
            if (task->state == TASK_QUEUED && task->brief.can_elicit)
                elicit_ask(&mcp, task, question);
        }
        tasks_sweep(&mcp);
    }
    for (Task *task = mcp.tasks; task; task = task->next)
        task_cancel(&mcp, task);
    tasks_sweep(&mcp);
    expect_json_lines(&mcp.stdio.output);
    buffer_free(&mcp.stdio.input);
    buffer_free(&mcp.stdio.output);
}
