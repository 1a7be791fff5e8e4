/* Holds the reply to the limits on its size, and tells the agent what it has not got. */
#include <inttypes.h>

#include "call/flow.h"
#include "output/bounds.h"
#include "output/model.h"

#define PAYLOAD_KEY "`max_response_payload`"

bool has_size_limit(const Call *call)
{
    const Tool *tool = call->admission.tool;
    const SessionRules *session = &call->manifest.session;
    return tool->output.payload.line || tool->output.return_limit.value || session->rows.value ||
           session->bytes.value || session->tokens.value;
}

bool is_plain(const Call *call)
{
    return !call->route->captures_output || call->route->is_plain;
}

/* The default is no limit on plain output, which a repeat may also ask for. */
bool cuts_to_payload(const Call *call)
{
    return call->admission.tool->output.payload.line ||
           (!is_plain(call) && !call->admission.repeats.own.key);
}

static Amount token_budget(const Call *call)
{
    const Stage *stage = call->admission.scope.stage;
    Amount budget = call->manifest.session.tokens;
    return stage && stage->token_share.line
               ? (Amount){budget.value * stage->token_share.value / 1000, stage->token_share.line}
               : budget;
}

/* A quarter, at about three bytes to a token. The rest waits for the end. */
bool errors_leave_room(const Call *call, uint64_t size)
{
    const SessionRules *rules = &call->manifest.session;
    const Reply *reply = &call->result->reply;
    size += reply->sent.error_bytes;
    return (!reply->is_truncated || reply->lacks_rows) &&
           (!rules->tokens.value || size <= token_budget(call).value * 3 / 4) &&
           (!rules->bytes.value ||
            size <= less(rules->bytes.value, call->admission.who.session.bytes) / 4);
}

/* Output that is cut to nothing, or plain output that is cut by no rule of the manifest, must not
 * pass for a success. */
static void judge_cut(Call *call)
{
    Result *result = call->result;
    const Reply *reply = &result->reply;
    bool is_by_rule = reply->cut_by.text && (call->admission.tool->output.payload.line ||
                                             !starts_with(reply->cut_by.text, PAYLOAD_KEY));
    if (!reply->lacks_rows || reply->is_instalment || result_exit_status(result) != 0 ||
        ((reply->output.rows || reply->sent.rows) && (is_by_rule || !is_plain(call))))
        return;
    result->outcome.reason = REASON_OUTPUT_TOO_LARGE;
    result->outcome.line = reply->cut_by.line;
    *result->outcome.name = '\0';
}

static void PRINTF(5)
    cut(Call *call, Measure measure, uint64_t most, int line, const char *format, ...)
{
    SCOPED(arena_free) Arena arena = {0};
    Reply *reply = &call->result->reply;
    va_list arguments;
    va_start(arguments, format);
    const char *name = arena_vformat(&arena, format, arguments);
    va_end(arguments);
    reply_cut(reply, measure, most, (Text){name, line ?: call->admission.tool->line});
    if (reply->cut_by.text == name)
        reply->cut_by.text = arena_copy(&call->result->arena, name);
}

static void cut_to_payload(Call *call)
{
    SCOPED(arena_free) Arena arena = {0};
    Amount payload = call->admission.tool->output.payload;
    cut(call, MEASURE_EACH_STREAM, payload.value, payload.line, PAYLOAD_KEY " is %s",
        amount_format(&arena, UNIT_BYTES, payload.value));
}

void cut_for_tool(Call *call)
{
    Amount rows = call->admission.tool->output.return_limit;
    Reply *reply = &call->result->reply;
    if (reply->is_partial)
        reply->is_truncated = reply->lacks_rows = true;
    if (cuts_to_payload(call))
        cut_to_payload(call);
    if (rows.value)
        cut(call, MEASURE_ROWS, rows.value, rows.line, "`return_limit` is %" PRIu64, rows.value);
    judge_cut(call);
}

static bool needs_base64(const Call *call)
{
    const Reply *reply = &call->result->reply;
    return !is_plain(call) && !(body_is_utf8(&reply->output) && body_is_utf8(&reply->errors));
}

/* Three bytes that go back in base64 too become seven. */
static void cut_to_tokens(Call *call)
{
    Amount budget = token_budget(call);
    if (call->manifest.session.tokens.value)
        cut(call, MEASURE_TOKENS, needs_base64(call) ? budget.value * 3 / 7 : budget.value,
            budget.line, "a response may have %" PRIu64 " tokens", budget.value);
}

/* `used` has in it what this call has `sent`. */
static void cut_to_quota(Call *call, Measure measure, Amount quota, uint64_t used, uint64_t sent)
{
    uint64_t left = less(quota.value, used) + sent;
    if (quota.value)
        cut(call, measure, left, quota.line,
            "the session had %" PRIu64 " of its %" PRIu64 " %s left", left, quota.value,
            measure == MEASURE_ROWS ? "rows" : "bytes");
}

/* In one transaction, so that racing calls cannot both take the last rows. What cannot be counted
 * does not go back. */
static void draw_on_quota(Call *call)
{
    const SessionRules *rules = &call->manifest.session;
    Reply *reply = &call->result->reply;
    Session *session = &call->admission.who.session;
    Error failure;
    if (!rules->rows.value && !rules->bytes.value)
        return;
    store_begin(&call->store, STORE_WRITES);
    bool is_stored = session->id && session_reload(&call->store, session);
    cut_to_quota(call, MEASURE_ROWS, rules->rows, session->rows, reply->sent.rows);
    cut_to_quota(call, MEASURE_BYTES, rules->bytes, session->bytes,
                 reply->sent.output_bytes + reply->sent.error_bytes);
    session->rows += reply_new_rows(reply);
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

static const char *cause_of_cut(Call *call)
{
    Arena *arena = &call->result->arena;
    const char *limit = call->result->reply.cut_by.text;
    return limit
               ?: arena_format(
                      arena, "no more than %s is %s, unless " PAYLOAD_KEY " is raised",
                      amount_format(arena, UNIT_BYTES, tool_most_output(call->admission.tool)),
                      call->result->has_executed ? "gathered" : "kept for a repeat");
}

static void explain_cut(Call *call)
{
    const Reply *reply = &call->result->reply;
    Error *outcome = &call->result->outcome;
    uint64_t rows = reply->sent.rows + reply_new_rows(reply);
    outcome->line = outcome->line ?: reply->cut_by.line;
    if (!reply->lacks_rows) {
        error_add(outcome, "Standard error is cut, since %s", cause_of_cut(call));
        return;
    }
    error_add(outcome,
              "The output has %s%" PRIu64 " row%s in %" PRIu64 " bytes, and %" PRIu64 " in %" PRIu64
              " bytes went back%s, since %s; %s",
              reply->is_partial ? "more than " : "", reply->total_rows,
              reply->total_rows == 1 ? "" : "s", reply->total_bytes, rows,
              reply->sent.output_bytes + reply->output.text.size,
              reply->output.has_shorter_lists ? ", with the lists inside them cut too" : "",
              cause_of_cut(call),
              call->admission.tool->side_effect.value
                  ? "to see the rest, use a tool that only reads"
                  : "ask for less, with a narrower query, fewer fields or a smaller page");
}

void draw_for_session(Call *call)
{
    cut_to_tokens(call);
    draw_on_quota(call);
}

void cut_for_session(Call *call)
{
    if (!is_plain(call) && !cuts_to_payload(call))
        cut_to_payload(call);
    if (call->route->is_for_mcp)
        cut(call, MEASURE_ESCAPED, MODEL_ROOM, 0, "an MCP client takes no message over 10 MiB");
    draw_for_session(call);
    judge_cut(call);
    if (call->result->reply.is_truncated)
        explain_cut(call);
    if (needs_base64(call))
        error_add(&call->result->outcome,
                  "Bytes that are not UTF-8 show as U+FFFD; `stdout_base64` or `stderr_base64` has "
                  "them as they were");
}
