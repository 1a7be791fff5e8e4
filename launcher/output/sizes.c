#include "output/sizes.h"

#include <inttypes.h>

#include "output/bounds.h"
#include "output/mcp_result.h"

#define PAYLOAD_KEY "`max_response_payload`"

bool has_size_limit(const ReplyRules *rules)
{
    const SessionRules *session = rules->session;
    return rules->tool->payload.line || rules->tool->return_limit.value || session->rows.value ||
           session->bytes.value || session->tokens.value;
}

/* A quarter, at about three bytes to a token. The rest waits for the end. */
bool errors_leave_room(const Reply *reply, const ReplyRules *rules, const Session *session,
                       uint64_t size)
{
    size += reply->sent.error_bytes;
    return (!reply->is_truncated || reply->lacks_rows) &&
           (!rules->session->tokens.value || size <= rules->token_budget.value * 3 / 4) &&
           (!rules->session->bytes.value ||
            size <= less(rules->session->bytes.value, session->bytes) / 4);
}

/* Output that is cut to nothing, or plain output that is cut by no rule of the manifest, must not
 * pass for a success. */
static void fail_if_cut_misleads(Result *result, const ReplyRules *rules)
{
    const Reply *reply = &result->reply;
    bool is_by_rule = reply->cut_by.text &&
                      (rules->tool->payload.line || !starts_with(reply->cut_by.text, PAYLOAD_KEY));
    if (!reply->lacks_rows || reply->is_chunk || result_exit_status(result) != 0 ||
        ((reply->output.rows || reply->sent.rows) && (is_by_rule || !rules->is_plain)))
        return;
    result->outcome.reason = REASON_OUTPUT_TOO_LARGE;
    result->outcome.line = reply->cut_by.line;
    *result->outcome.name = '\0';
}

static void PRINTF(6) cut(Result *result, const ReplyRules *rules, Measure measure, uint64_t most,
                          int line, const char *format, ...)
{
    SCOPED(arena_free) Arena arena = {0};
    Reply *reply = &result->reply;
    va_list arguments;
    va_start(arguments, format);
    const char *name = arena_vformat(&arena, format, arguments);
    va_end(arguments);
    reply_cut(reply, measure, most, (Text){name, line ?: rules->tool_line});
    if (reply->cut_by.text == name)
        reply->cut_by.text = arena_copy(&result->arena, name);
}

static void cut_to_payload(Result *result, const ReplyRules *rules)
{
    SCOPED(arena_free) Arena arena = {0};
    Amount payload = rules->tool->payload;
    cut(result, rules, MEASURE_EACH_STREAM, payload.value, payload.line, PAYLOAD_KEY " is %s",
        amount_format(&arena, UNIT_BYTES, payload.value));
}

void cut_for_tool(Result *result, const ReplyRules *rules)
{
    Amount rows = rules->tool->return_limit;
    Reply *reply = &result->reply;
    if (reply->is_partial)
        reply->is_truncated = reply->lacks_rows = true;
    if (cuts_to_payload(rules))
        cut_to_payload(result, rules);
    if (rows.value)
        cut(result, rules, MEASURE_ROWS, rows.value, rows.line, "`return_limit` is %" PRIu64,
            rows.value);
    fail_if_cut_misleads(result, rules);
}

static bool needs_base64(const Result *result, const ReplyRules *rules)
{
    const Reply *reply = &result->reply;
    return !rules->is_plain && !(body_is_utf8(&reply->output) && body_is_utf8(&reply->errors));
}

/* Three bytes that go back in base64 too become seven. */
static void cut_to_tokens(Result *result, const ReplyRules *rules)
{
    Amount budget = rules->token_budget;
    if (rules->session->tokens.value)
        cut(result, rules, MEASURE_TOKENS,
            needs_base64(result, rules) ? budget.value * 3 / 7 : budget.value, budget.line,
            "a response may have %" PRIu64 " tokens", budget.value);
}

/* `used` has in it what this call has `sent`. */
static void cut_to_quota(Result *result, const ReplyRules *rules, Measure measure, Amount quota,
                         uint64_t used, uint64_t sent)
{
    uint64_t left = less(quota.value, used) + sent;
    if (quota.value)
        cut(result, rules, measure, left, quota.line,
            "the session had %" PRIu64 " of its %" PRIu64 " %s left", left, quota.value,
            measure == MEASURE_ROWS ? "rows" : "bytes");
}

/* In one transaction, so that racing calls cannot both take the last rows. What cannot be counted
 * does not go back. */
static void charge_quota(Result *result, const ReplyRules *rules, Store *store, Session *session)
{
    Reply *reply = &result->reply;
    Error failure;
    if (!rules->session->rows.value && !rules->session->bytes.value)
        return;
    store_begin(store, STORE_WRITES);
    bool is_stored = session->id && session_reload(store, session);
    cut_to_quota(result, rules, MEASURE_ROWS, rules->session->rows, session->rows,
                 reply->sent.rows);
    cut_to_quota(result, rules, MEASURE_BYTES, rules->session->bytes, session->bytes,
                 reply->sent.output_bytes + reply->sent.error_bytes);
    session->rows += reply_new_rows(reply);
    session->bytes += reply->output.text.size + reply->errors.text.size;
    if (is_stored)
        session_save(store, session);
    if (store_commit(store, &failure) || !session->id)
        return;
    body_free(&reply->output);
    body_free(&reply->errors);
    error_set(&result->outcome, failure.reason, 0,
              "the output is withheld, since it cannot be counted: %s", failure.message);
}

static const char *cause_of_cut(Result *result, const ReplyRules *rules)
{
    Arena *arena = &result->arena;
    const char *limit = result->reply.cut_by.text;
    return limit
               ?: arena_format(arena, "no more than %s is %s, unless " PAYLOAD_KEY " is raised",
                               amount_format(arena, UNIT_BYTES, most_gathered_bytes(rules->tool)),
                               result->has_executed ? "gathered" : "kept for a repeat");
}

static void explain_cut(Result *result, const ReplyRules *rules)
{
    const Reply *reply = &result->reply;
    Error *outcome = &result->outcome;
    uint64_t rows = reply->sent.rows + reply_new_rows(reply);
    outcome->line = outcome->line ?: reply->cut_by.line;
    if (!reply->lacks_rows) {
        error_add(outcome, "Standard error is cut, since %s", cause_of_cut(result, rules));
        return;
    }
    error_add(outcome,
              "The output has %s%" PRIu64 " row%s in %" PRIu64 " bytes, and %" PRIu64 " in %" PRIu64
              " bytes went back%s, since %s; %s",
              reply->is_partial ? "more than " : "", reply->total_rows,
              reply->total_rows == 1 ? "" : "s", reply->total_bytes, rows,
              reply->sent.output_bytes + reply->output.text.size,
              reply->output.has_shorter_lists ? ", with the lists inside them cut too" : "",
              cause_of_cut(result, rules),
              rules->has_side_effect
                  ? "to see the rest, use a tool that only reads"
                  : "ask for less, with a narrower query, fewer fields or a smaller page");
}

void charge_session(Result *result, const ReplyRules *rules, Store *store, Session *session)
{
    cut_to_tokens(result, rules);
    charge_quota(result, rules, store, session);
}

void cut_for_session(Result *result, const ReplyRules *rules, Store *store, Session *session)
{
    if (!rules->is_plain && !cuts_to_payload(rules))
        cut_to_payload(result, rules);
    if (rules->is_for_mcp)
        cut(result, rules, MEASURE_ESCAPED, MCP_MOST_BYTES, 0,
            "an MCP client takes no message over 10 MiB");
    charge_session(result, rules, store, session);
    fail_if_cut_misleads(result, rules);
    if (result->reply.is_truncated)
        explain_cut(result, rules);
    if (needs_base64(result, rules))
        error_add(&result->outcome,
                  "Bytes that are not UTF-8 show as U+FFFD; `stdout_base64` or `stderr_base64` has "
                  "them as they were");
}
