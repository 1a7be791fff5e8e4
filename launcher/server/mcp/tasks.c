/* From a client's request to its answer. */
#include <sys/socket.h>

#include "policy/gates/builtins.h"
#include "server/mcp/internal.h"

Task *task_add(Mcp *mcp, Arena *arena, json_t *id, bool is_modern)
{
    Task **end = &mcp->tasks;
    while (*end)
        end = &(*end)->next;
    *end = allocate(sizeof **end);
    **end = (Task){NULL, *arena, json_incref(id), is_modern, .exchange.fd = -1};
    *arena = (Arena){0};
    return *end;
}

Task *task_with_id(const Mcp *mcp, const json_t *id)
{
    for (Task *task = mcp->tasks; task; task = task->next)
        if (task->state != TASK_OVER && json_equal(task->id, id))
            return task;
    return NULL;
}

/* As on the command line, each call goes by the manifest as it is, and fails with it. */
static Exchange exchange_with_worker(Server *server, const ClientRequest *request,
                                     WorkerOptions options)
{
    SCOPED(buffer_free) Buffer line = {0};
    Error error;
    bool is_loaded = manifest_is_current(&server->manifest) || server_reload(server, NULL, &error);
    options.loads_manifest = !is_loaded || request->call.wait_ms;
    client_request_write(request, &line);
    int ends[2] = {-1, -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        error_set(&error, REASON_PROTECTION_UNAVAILABLE, 0,
                  "cannot make a socket pair: %m; raise the limit on descriptors");
    else if (worker_assign(server, ends[1], &line, options, &error) < 0)
        close_fd(&ends[0]);
    close_fd(&ends[1]);
    return exchange_on(ends[0], &error);
}

void task_start(Mcp *mcp, Task *task)
{
    const McpSettings *settings = &mcp->settings;
    exchange_free(&task->exchange);
    task->options.caller = settings->caller;
    task->exchange = settings->server
                         ? exchange_with_worker(settings->server, &task->request, task->options)
                         : exchange_with_sidecar(settings->socket, &task->request);
    task->state = TASK_RUNNING;
    if (task->exchange.is_over)
        task_answer(mcp, task);
}

void task_advance(Mcp *mcp, Task *task)
{
    Exchange *exchange = &task->exchange;
    exchange_advance(exchange);
    task->has_waited = task->has_waited || *exchange->awaited;
    if (*exchange->awaited) {
        server_log_line(WAITING_NOTE, exchange->awaited);
        task->progress.due_ms = 0;
    }
    *exchange->awaited = '\0';
    for (size_t i = 0; i < json_array_size(exchange->reports); i++)
        task_progress_pass_on(mcp, task, json_array_get(exchange->reports, i));
    json_array_clear(exchange->reports);
    if (exchange->asked && !exchange->is_over)
        asks_pass_on(mcp, task);
    if (!exchange->is_over)
        return;
    asks_withdraw(mcp, task);
    const json_t *question = json_object_get(exchange->done, "question");
    close_fd(&exchange->fd);
    if (question && exchange->failure.reason == REASON_OK)
        elicit_ask(mcp, task, question);
    else
        task_answer(mcp, task);
}

void task_answer(Mcp *mcp, Task *task)
{
    Exchange *exchange = &task->exchange;
    const Error *failure = &exchange->failure;
    task->state = TASK_OVER;
    if (task->request.kind == REQUEST_TOOLS) {
        list_answer(mcp, task);
        return;
    }
    if (failure->reason != REASON_OK)
        exchange->printed = call_output_of_failure(task->request.call.tool, failure, PRINT_MCP);
    if (strings_contain((Strings){(const char **)BUILTIN_NAMES, BUILTIN_COUNT},
                        task->request.call.tool))
        list_check_soon(mcp);
    server_log(&exchange->printed.notes);
    if (task->id)
        send_result(mcp, task->id, task->is_modern, json_object(), &exchange->printed.output);
}

void task_cancel(Mcp *mcp, Task *task)
{
    if (task->state == TASK_ASKING)
        elicit_withdraw(mcp, task);
    asks_withdraw(mcp, task);
    exchange_free(&task->exchange);
    task->state = TASK_OVER;
}

void tasks_sweep(Mcp *mcp)
{
    for (Task **link = &mcp->tasks; *link;) {
        Task *task = *link;
        if (task->state != TASK_OVER) {
            link = &task->next;
            continue;
        }
        *link = task->next;
        exchange_free(&task->exchange);
        json_decref(task->id);
        json_decref(task->progress.token);
        arena_free(&task->arena);
        free(task);
    }
}
