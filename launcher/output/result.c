#include "output/result.h"

#include <sodium.h>
#include <sys/wait.h>

#include "base/text.h"
#include "base/units.h"
#include "output/excerpt.h"

#define MOST_EVENT_BYTES (6 * KIB)
#define MOST_REQUEST_BYTES (32 * KIB)

bool result_begin(Result *result, Error *error)
{
    *result = (Result){.started_us = monotonic_us()};
    return reach_id_make(&result->id) ||
           fail(error, REASON_AUDIT_UNAVAILABLE,
                "cannot make a Reach ID: %m; let the launcher use getrandom");
}

void result_free(Result *result)
{
    reply_free(&result->reply);
    json_decref(result->server);
    arena_free(&result->arena);
}

int result_tool_status(const Result *result)
{
    int status = result->ending.wait_status;
    return WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

int result_exit_status(const Result *result)
{
    if (result->outcome.reason != REASON_OK)
        return reason_info(result->outcome.reason)->exit_status;
    /* A signal can end the tool's process before its execve. */
    return result->has_ending ? result_tool_status(result) : 0;
}

json_t *protections_json(const Protections *protections)
{
    json_t *object = json_object();
    for (int promise = 0; promise < PROMISE_COUNT; promise++)
        if (protections->by[promise])
            json_object_set_new(object, word_name(PROMISE_WORDS, promise),
                                json_string(protections->by[promise]));
    return object;
}

static json_t *milliseconds(uint64_t microseconds)
{
    return json_real((double)microseconds / 1000);
}

static json_t *summary_with(const Result *result, const Events *events, size_t request_bytes)
{
    const ReasonInfo *reason = reason_info(result->outcome.reason);
    bool has_run = (result->has_executed && result->has_ending) ||
                   (result->original_id && result->reply.is_gathered);
    int status = result->ending.wait_status;
    json_t *object =
        json_pack("{ss so ss ss so so sb so so}", "reach_id", result->id.text, "tool",
                  json_name(result->tool), "status", reason->status, "reason",
                  error_name(&result->outcome), "rule", json_name(result->rule), "message",
                  json_name(result->outcome.message), "executed", result->has_executed, "exit_code",
                  has_run ? json_integer(result_tool_status(result)) : json_null(), "signal",
                  has_run && WIFSIGNALED(status) ? json_integer(WTERMSIG(status)) : json_null());
    json_object_update_new(object, json_pack("{ss* ss* ss*}", "approval_id", result->approval_id,
                                             "fallback_action", result->fallback_action,
                                             "original_reach_id", result->original_id));
    json_object_set(object, "server", result->server);
    if (result->attempts > 1)
        json_object_set_new(object, "attempts", json_integer((json_int_t)result->attempts));
    reply_add_counts(&result->reply, object);
    if (result->outcome.retry_after_ms)
        json_object_set_new(
            object, "retry_after_s",
            json_integer((json_int_t)(result->outcome.retry_after_ms + 999) / 1000));
    if (result->problems.count)
        json_object_set_new(object, "errors", json_names(result->problems));
    events_add_to(events, object);
    requests_add_to(&result->requests, request_bytes, object);
    json_object_set_new(object, "enforcer", json_name(result->enforcer));
    json_object_set_new(object, "protections", protections_json(&result->protections));
    json_object_set_new(object, "latency_ms", milliseconds(result->latency_us));
    json_object_set_new(object, "usage",
                        json_pack("{so sI}", "cpu_ms", milliseconds(result->ending.cpu_us),
                                  "peak_memory_bytes",
                                  (json_int_t)result->ending.peak_memory_bytes));
    return object;
}

json_t *result_summary(const Result *result)
{
    return summary_with(result, &result->events, SIZE_MAX);
}

static json_t *summary_for_caller(const Result *result)
{
    SCOPED(arena_free) Arena arena = {0};
    Excerpt excerpt = excerpt_of(&arena, &result->events, ~0U, SIZE_MAX, MOST_EVENT_BYTES);
    json_t *object = summary_with(result, &excerpt.shown, MOST_REQUEST_BYTES);
    if (!excerpt.is_abridged)
        return object;
    json_t *totals = json_object();
    for (EventKind kind = 0; kind < EVENT_KINDS; kind++)
        json_object_set_new(totals, EVENT_LISTS[kind],
                            json_integer((json_int_t)excerpt.totals[kind]));
    json_object_set_new(object, "events_recorded", totals);
    return object;
}

static void add_base64(json_t *object, const char *key, const Body *body)
{
    if (body_is_utf8(body))
        return;
    size_t size = sodium_base64_encoded_len(body->text.size, sodium_base64_VARIANT_ORIGINAL);
    SCOPED_MEMORY char *text = allocate(size);
    sodium_bin2base64(text, size, (const unsigned char *)body->text.data, body->text.size,
                      sodium_base64_VARIANT_ORIGINAL);
    json_object_set_new(object, "invalid_utf8", json_true());
    json_object_set_new(object, key, json_string_nocheck(text));
}

void result_add_exact_bytes(const Result *result, json_t *object)
{
    add_base64(object, "stdout_base64", &result->reply.output);
    add_base64(object, "stderr_base64", &result->reply.errors);
}

/* JSON output goes back as the tool wrote it, so that no number loses a digit. */
static void add_as_one_line(Buffer *line, Span value)
{
    char *at = memcpy(buffer_extend(line, span_size(value)), value.start, span_size(value));
    while ((at = strpbrk(at, "\r\n"))) /* in JSON, these are never inside a string */
        *at = ' ';
    while (line->data[line->size - 1] == ' ')
        buffer_cut(line, line->size - 1);
}

static const Body *json_body(const Reply *reply)
{
    return reply->structured.text.size ? &reply->structured : &reply->output;
}

bool result_has_json(const Result *result)
{
    const Body *output = json_body(&result->reply);
    return output->form >= FORM_LIST && *body_span(output).start != 'n';
}

void result_add_with_json(Buffer *line, const Result *result, const json_t *object)
{
    SCOPED_MEMORY char *rest = json_line(object);
    buffer_add(line, rest, strlen(rest) - 1);
    buffer_add_text(line, ",\"result\":");
    if (result_has_json(result))
        add_as_one_line(line, body_span(json_body(&result->reply)));
    else
        buffer_add_text(line, "null");
    buffer_add_text(line, "}");
}

json_t *result_attachments(const Result *result)
{
    const Buffer *text = &result->reply.attachments.text;
    return text->size ? json_loadb(text->data, text->size, JSON_ALLOW_NUL, NULL) : NULL;
}

void result_add_json(Buffer *line, const Result *result)
{
    const Buffer *output = &result->reply.output.text;
    const Buffer *errors = &result->reply.errors.text;
    SCOPED_JSON json_t *object = summary_for_caller(result);
    if (result->outcome.reason == REASON_TOOL_NOT_REGISTERED)
        json_object_set_new(object, "available_tools", json_names(result->available_tools));
    bool is_in_result = result_has_json(result) && !result->reply.structured.text.size;
    json_object_set_new(object, "stdout",
                        json_output(output->data, is_in_result ? 0 : output->size));
    json_object_set_new(object, "attachments", result_attachments(result));
    json_object_set_new(object, "stderr", json_output(errors->data, errors->size));
    result_add_exact_bytes(result, object);
    result_add_with_json(line, result, object);
    buffer_add_text(line, "\n");
}
