/* Passes a request of somebody's MCP server on to the client, while the call that caused it runs.
 */
#include "server/mcp/internal.h"

#define REQUEST_KEY "server"

static void answer(Task *task, json_t *fields)
{
    task->relayed = NULL;
    exchange_answer(&task->exchange, fields);
}

static json_t *refusal(const char *message)
{
    return json_pack("{so}", "error", rpc_error(RPC_NO_METHOD, "%s", message));
}

/* In revision 2026-07-28 the client's request ends here, and the call goes on in its next. */
void asks_pass_on(Mcp *mcp, Task *task)
{
    SCOPED_JSON json_t *request = task->exchange.asked;
    task->exchange.asked = NULL;
    if (!(equal(json_text_at(request, "method"), "elicitation/create") ? task->can_elicit
                                                                       : task->can_sample))
        return answer(task, refusal("the client does not take this request"));
    task->relayed = arena_copy(&task->arena, digest_random().hex);
    if (!task->is_modern) {
        json_object_set_new(request, "id", json_string(task->relayed));
        return send_message(mcp, json_incref(request));
    }
    send_result(mcp, task->id, true,
                json_pack("{ss s{sO} ss}", "resultType", "input_required", "inputRequests",
                          REQUEST_KEY, request, "requestState", task->relayed),
                NULL);
    json_decref(task->id);
    json_decref(task->progress.token);
    task->id = task->progress.token = NULL;
}

static Task *task_awaiting(const Mcp *mcp, const char *name, bool is_modern)
{
    for (Task *task = mcp->tasks; task; task = task->next)
        if (task->state == TASK_RUNNING && task->relayed && task->is_modern == is_modern &&
            equal(task->relayed, name))
            return task;
    return NULL;
}

static json_t *answer_of(json_t *result)
{
    return json_is_object(result) ? json_pack("{sO}", "result", result)
                                  : refusal("the client has refused");
}

void asks_take_response(Mcp *mcp, const RpcMessage *response)
{
    Task *task = task_awaiting(mcp, json_string_value(response->id) ?: "", false);
    if (task)
        answer(task, answer_of(json_object_get(response->whole, "result")));
}

Task *asks_resume(Mcp *mcp, const RpcMessage *call)
{
    Task *task = task_awaiting(mcp, json_text_at(call->params, "requestState"), true);
    if (!task)
        return NULL;
    task->id = json_incref(call->id);
    answer(task, answer_of(json_object_get(json_object_get(call->params, "inputResponses"),
                                           REQUEST_KEY)));
    return task;
}

void asks_withdraw(Mcp *mcp, Task *task)
{
    if (task->relayed && !task->is_modern)
        send_message(mcp, json_pack("{ss s{ss}}", "method", "notifications/cancelled", "params",
                                    "requestId", task->relayed));
    task->relayed = NULL;
}
