/* Asks the client's user for an approval. The answer comes in the protocol's own fields, which the
 * client writes and the model cannot. */
#include <inttypes.h>
#include <sodium.h>

#include "server/mcp/internal.h"

#define QUESTION_KEY "approval"

/* An empty object is the oldest way to say that forms work. */
bool can_elicit(const json_t *capabilities)
{
    const json_t *modes = json_object_get(capabilities, "elicitation");
    return json_is_object(modes) && (!json_object_size(modes) || json_object_get(modes, "form"));
}

static json_t *elicitation(const json_t *question)
{
    return json_pack("{ss s{ss sO s{ss s{s{ss ss}} s[s]}}}", "method", "elicitation/create",
                     "params", "mode", "form", "message", json_object_get(question, "message"),
                     "requestedSchema", "type", "object", "properties", "approve", "type",
                     "boolean", "title", "Allow this", "required", "approve");
}

/* Closing the dialog decides nothing, and leaves the request in the queue. */
static UserAnswer verdict_in(const json_t *result)
{
    const char *action = json_text_at(result, "action");
    const json_t *approves = json_object_get(json_object_get(result, "content"), "approve");
    if (equal(action, "accept") && json_is_boolean(approves))
        return json_is_true(approves) ? USER_APPROVES : USER_DENIES;
    return equal(action, "decline") ? USER_DENIES : USER_UNDECIDED;
}

/* It holds for one approval, and for one tool. The gate holds that approval to its call. */
static const char *state_for(const Mcp *mcp, Task *task, const char *approval_id)
{
    const char *signed_text =
        arena_format(&task->arena, "%s %s", approval_id, task->request.call.tool);
    return arena_format(&task->arena, "%s.%s", approval_id,
                        digest_keyed(mcp->key.hex, signed_text, strlen(signed_text)).hex);
}

static json_t *question_id(const Task *task)
{
    return json_sprintf(QUESTION_KEY "-%" PRIu64, task->question_number);
}

void elicit_ask(Mcp *mcp, Task *task, const json_t *question)
{
    const char *approval_id = json_text_at(question, "approval_id");
    if (task->is_modern) {
        send_result(mcp, task->id, true,
                    json_pack("{ss s{so} ss}", "resultType", "input_required", "inputRequests",
                              QUESTION_KEY, elicitation(question), "requestState",
                              state_for(mcp, task, approval_id)),
                    NULL);
        task->state = TASK_OVER;
        return;
    }
    json_t *message = elicitation(question);
    task->request.call.approval = arena_copy(&task->arena, approval_id);
    task->question_number = ++mcp->questions_asked;
    task->state = TASK_ASKING;
    json_object_set_new(message, "id", question_id(task));
    send_message(mcp, message);
}

bool elicit_resume(const Mcp *mcp, Task *task, const json_t *params)
{
    const char *state = json_text_at(params, "requestState");
    const json_t *response =
        json_object_get(json_object_get(params, "inputResponses"), QUESTION_KEY);
    if (!*state)
        return true;
    const char *approval_id = arena_slice(&task->arena, state, strcspn(state, "."));
    const char *expected = state_for(mcp, task, approval_id);
    if (strlen(state) != strlen(expected) || sodium_memcmp(state, expected, strlen(state)) != 0)
        return false;
    task->request.call.approval = approval_id;
    task->options.verdict = verdict_in(response);
    task->options.can_elicit = task->options.can_elicit && !response;
    return true;
}

void elicit_take_response(Mcp *mcp, const RpcMessage *response)
{
    for (Task *task = mcp->tasks; task; task = task->next) {
        SCOPED_JSON json_t *id = task->state == TASK_ASKING ? question_id(task) : NULL;
        if (!json_equal(id, response->id))
            continue;
        task->options.verdict = verdict_in(json_object_get(response->whole, "result"));
        task->options.can_elicit = false;
        task->state = TASK_QUEUED;
    }
}

void elicit_withdraw(Mcp *mcp, const Task *task)
{
    send_message(mcp, json_pack("{ss s{so}}", "method", "notifications/cancelled", "params",
                                "requestId", question_id(task)));
}
