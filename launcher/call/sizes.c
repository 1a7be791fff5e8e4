/* Holds the reply to the limits on its size, and tells the agent what it has not got. */
#include <inttypes.h>
#include <sys/param.h>

#include "call/parts.h"
#include "output/bounds.h"

static void cut(Call *call, Measure measure, uint64_t most, int line, const char *name)
{
    Result *result = call->result;
    Reply *reply = &result->reply;
    reply_cut(reply, measure, most, (Text){name, line ?: call->admission.tool->line});
    if (reply->lacks_rows && !reply->output.rows && result_exit_status(result) == 0) {
        result->outcome.reason = REASON_OUTPUT_TOO_LARGE;
        result->outcome.line = reply->cut_by.line;
        *result->outcome.name = '\0';
    }
}

void cut_for_tool(Call *call)
{
    Arena *arena = &call->result->arena;
    const Tool *tool = call->admission.tool;
    Reply *reply = &call->result->reply;
    if (reply->is_partial)
        reply->is_truncated = reply->lacks_rows = true;
    cut(call, MEASURE_EACH_STREAM, tool->payload.value, tool->payload.line,
        arena_format(arena, "`max_response_payload` is %s",
                     amount_format(arena, UNIT_BYTES, tool->payload.value)));
    if (tool->return_limit.value)
        cut(call, MEASURE_ROWS, tool->return_limit.value, tool->return_limit.line,
            arena_format(arena, "`return_limit` is %" PRIu64, tool->return_limit.value));
}

static void cut_to_tokens(Call *call)
{
    const Stage *stage = call->admission.stage;
    Amount budget = call->manifest.session.tokens;
    if (!budget.value)
        return;
    if (stage && stage->token_share.line)
        budget = (Amount){budget.value * stage->token_share.value / 1000, stage->token_share.line};
    cut(call, MEASURE_TOKENS, budget.value, budget.line,
        arena_format(&call->result->arena, "a response may have %" PRIu64 " tokens", budget.value));
}

static void cut_to_quota(Call *call, Measure measure, Amount quota, uint64_t used)
{
    uint64_t left = quota.value - MIN(used, quota.value);
    if (quota.value)
        cut(call, measure, left, quota.line,
            arena_format(&call->result->arena,
                         "the session had %" PRIu64 " of its %" PRIu64 " %s left", left,
                         quota.value, measure == MEASURE_ROWS ? "rows" : "bytes"));
}

/* In one transaction, so that racing calls cannot both take the last rows. What cannot be counted
 * does not go back. */
static void draw_on_quota(Call *call)
{
    const SessionRules *rules = &call->manifest.session;
    Reply *reply = &call->result->reply;
    Session *session = &call->admission.session;
    Error failure;
    if (!rules->rows.value && !rules->bytes.value)
        return;
    store_begin(&call->store, STORE_WRITES);
    bool is_stored = session->id && session_reload(&call->store, session);
    cut_to_quota(call, MEASURE_ROWS, rules->rows, session->rows);
    cut_to_quota(call, MEASURE_BYTES, rules->bytes, session->bytes);
    session->rows += reply->output.rows;
    session->bytes += reply->output.text.size + reply->errors.text.size;
    if (is_stored)
        session_save(&call->store, session);
    if (store_commit(&call->store, &failure) || !session->id)
        return;
    body_free(&reply->output);
    body_free(&reply->errors);
    error_set(&call->result->outcome, failure.reason, 0,
              "the output is withheld, since it cannot be counted: %s", failure.message);
}

static void explain_cut(Call *call)
{
    Result *result = call->result;
    const Reply *reply = &result->reply;
    const Body *output = &reply->output;
    Error *outcome = &result->outcome;
    Text by = reply->cut_by;
    const char *why = by.text ? arena_format(&result->arena, ", since %s", by.text) : "";
    outcome->line = outcome->line ?: by.line;
    if (!reply->lacks_rows) {
        error_add(outcome, "Standard error is cut%s", why);
        return;
    }
    error_add(outcome,
              "The output has %s%" PRIu64 " row%s in %" PRIu64 " bytes, and %" PRIu64
              " in %zu bytes went back%s%s",
              reply->is_partial ? "more than " : "", reply->total_rows,
              reply->total_rows == 1 ? "" : "s", reply->total_bytes, output->rows,
              output->text.size, why,
              call->admission.tool->side_effect.value
                  ? "; to see the rest, use a tool that only reads"
                  : "; ask for less, with a narrower query, fewer fields or a smaller page");
}

void cut_for_session(Call *call)
{
    cut_to_tokens(call);
    draw_on_quota(call);
    if (call->result->reply.is_truncated)
        explain_cut(call);
}
