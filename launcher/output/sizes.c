#include "output/sizes.h"

#include <inttypes.h>
#include <sys/param.h>

#include "output/mcp_result.h"
#include "output/measure.h"

#define PAYLOAD_KEY "`max_response_payload`"

typedef enum {
    MEASURE_ROWS,
    MEASURE_EACH_STREAM,
    MEASURE_BYTES, /* this and those below are of both streams together, the output first */
    MEASURE_TOKENS,
    MEASURE_ESCAPED, /* bytes in a JSON string */
} Measure;

uint64_t most_gathered_bytes(const OutputRules *rules)
{
    return MAX(64 * MIB, 2 * rules->payload.value);
}

/* How many bytes of a stream fit, once what has been sent and the output have had their share. */
static uint64_t room_for(const Reply *reply, const Body *body, Measure measure, uint64_t most)
{
    const Sent *sent = &reply->sent;
    bool is_output = body == &reply->output;
    const Buffer *before = is_output ? &(Buffer){0} : &reply->output.text;
    switch (measure) {
    case MEASURE_EACH_STREAM:
        return less(most, is_output ? sent->output_bytes : sent->error_bytes);
    case MEASURE_BYTES:
        return less(most, sent->output_bytes + sent->error_bytes + before->size);
    case MEASURE_TOKENS:
        most = less(most * SIXTHS, sent->token_sixths + token_sixths(before));
        return take_tokens(&body->text, &most);
    case MEASURE_ESCAPED:
        take_escaped(before, &most);
        return take_escaped(&body->text, &most);
    default:
        return UINT64_MAX;
    }
}

/* What follows a list that is cut may take more tokens than what has gone, hence the loop. */
static bool cut_output(Reply *reply, Measure measure, uint64_t most)
{
    Body *output = &reply->output;
    const Sent *sent = &reply->sent;
    uint64_t rows =
        measure == MEASURE_ROWS ? less(most + sent->is_mid_line, sent->rows) : UINT64_MAX;
    uint64_t bytes = room_for(reply, output, measure, most);
    bool has_cut = false;
    do
        has_cut |=
            body_cut(output, (Room){rows, bytes}, measure == MEASURE_ROWS ? most : UINT64_MAX,
                     !sent->rows || sent->is_mid_line);
    while ((bytes = room_for(reply, output, measure, most)) < output->text.size);
    return has_cut;
}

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

/* `most` is for the whole call, with what has been sent. The format says which limit it is. */
static void PRINTF(6) cut(Result *result, const ReplyRules *rules, Measure measure, uint64_t most,
                          int line, const char *format, ...)
{
    Reply *reply = &result->reply;
    Body *errors = &reply->errors;
    bool cuts_output = cut_output(reply, measure, most);
    bool cuts_errors = body_cut(errors, (Room){UINT64_MAX, room_for(reply, errors, measure, most)},
                                UINT64_MAX, true);
    reply->lacks_rows = reply->lacks_rows || cuts_output;
    reply->is_truncated = reply->is_truncated || cuts_output || cuts_errors;
    va_list arguments;
    va_start(arguments, format);
    if (cuts_output || (cuts_errors && !reply->lacks_rows))
        reply->cut_by =
            (Text){arena_vformat(&result->arena, format, arguments), line ?: rules->tool_line};
    va_end(arguments);
}

static void cut_to_payload(Result *result, const ReplyRules *rules)
{
    SCOPED(arena_free) Arena arena = {0};
    Amount payload = rules->tool->payload;
    cut(result, rules, MEASURE_EACH_STREAM, payload.value, payload.line, PAYLOAD_KEY " is %s",
        amount_format(&arena, UNIT_BYTES, payload.value));
}

static void drop_attachments(Reply *reply, const char *why)
{
    reply->left_out = reply->attachments.text.size ? why : reply->left_out;
    body_free(&reply->attachments);
}

/* They go whole or not at all. Structured content says again what the text does, and so goes first.
 */
static void fit_extras(Reply *reply, uint64_t most_bytes, const char *why)
{
    uint64_t room = less(most_bytes, reply->output.text.size + reply->errors.text.size);
    if (reply_extra_bytes(reply) > room)
        reply->left_out = why;
    if (reply_extra_bytes(reply) > room || reply->lacks_rows)
        body_free(&reply->structured);
    if (reply_extra_bytes(reply) > room)
        drop_attachments(reply, why);
}

/* These rules have seen only the output. */
static void drop_unruled_extras(Reply *reply, const ReplyRules *rules)
{
    const OutputRules *tool = rules->tool;
    if (output_is_filtered(tool))
        drop_attachments(reply, "the tool's output is filtered");
    if (output_is_filtered(tool) || tool->return_limit.value || rules->session->rows.value)
        body_free(&reply->structured);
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
    drop_unruled_extras(reply, rules);
    fit_extras(reply, rules->tool->payload.line ? rules->tool->payload.value : UINT64_MAX,
               "they would pass " PAYLOAD_KEY);
    fail_if_cut_misleads(result, rules);
}

static bool needs_base64(const Result *result, const ReplyRules *rules)
{
    const Reply *reply = &result->reply;
    return !rules->is_plain && !(body_is_utf8(&reply->output) && body_is_utf8(&reply->errors));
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
    fit_extras(reply,
               rules->session->bytes.value ? less(rules->session->bytes.value, session->bytes)
                                           : UINT64_MAX,
               "they would pass the session's quota");
    session->rows += reply_new_rows(reply);
    session->bytes += reply->output.text.size + reply->errors.text.size + reply_extra_bytes(reply);
    if (is_stored)
        session_save(store, session);
    if (store_commit(store, &failure) || !session->id)
        return;
    body_free(&reply->output);
    body_free(&reply->errors);
    fit_extras(reply, 0, NULL);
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
    Amount budget = rules->token_budget;
    if (rules->session->tokens.value) /* three bytes that go back in base64 too become seven */
        cut(result, rules, MEASURE_TOKENS,
            needs_base64(result, rules) ? budget.value * 3 / 7 : budget.value, budget.line,
            "a response may have %" PRIu64 " tokens", budget.value);
    fit_extras(&result->reply, rules->session->tokens.value ? budget.value * 3 : UINT64_MAX,
               "they would pass the limit on tokens");
    charge_quota(result, rules, store, session);
}

void cut_for_session(Result *result, const ReplyRules *rules, Store *store, Session *session)
{
    if (!rules->is_plain && !cuts_to_payload(rules))
        cut_to_payload(result, rules);
    if (rules->is_for_mcp)
        cut(result, rules, MEASURE_ESCAPED, MCP_MOST_BYTES, 0,
            "an MCP client takes no message over 10 MiB");
    /* Text may grow sixfold once it is escaped, and may be sent twice. */
    fit_extras(&result->reply, less(MCP_MOST_BYTES, 5 * result->reply.output.text.size),
               "a result may have 9 MiB");
    charge_session(result, rules, store, session);
    fail_if_cut_misleads(result, rules);
    if (result->reply.is_truncated)
        explain_cut(result, rules);
    if (rules->is_plain)
        drop_attachments(&result->reply, "plain output is only text; use --json");
    if (result->reply.left_out)
        error_add(&result->outcome,
                  "The result's structured content or attachments are left out, since %s",
                  result->reply.left_out);
    if (needs_base64(result, rules))
        error_add(&result->outcome,
                  "Bytes that are not UTF-8 show as U+FFFD; `stdout_base64` or `stderr_base64` has "
                  "them as they were");
}
