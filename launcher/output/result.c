#include "output/result.h"

#include <sys/wait.h>

#include "base/text.h"

enum {
    MAX_RESULT_DEPTH =
        100 /* deeper output stays text, so that it cannot break the caller's parser */
};

bool result_begin(Result *result, Error *error)
{
    *result = (Result){.started_us = monotonic_us(), .captures = {NO_CAPTURE, NO_CAPTURE}};
    return reach_id_make(&result->id) ||
           fail(error, REASON_AUDIT_UNAVAILABLE,
                "cannot make a Reach ID: %m; let the launcher use getrandom");
}

void result_free(Result *result)
{
    for (size_t i = 0; i < COUNT(result->captures); i++)
        capture_free(&result->captures[i]);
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

static json_t *milliseconds(uint64_t microseconds)
{
    return json_real((double)microseconds / 1000);
}

json_t *result_summary(const Result *result)
{
    const ReasonInfo *reason = reason_info(result->outcome.reason);
    bool has_run = result->has_executed && result->has_ending;
    int status = result->ending.wait_status;
    json_t *object =
        json_pack("{ss so ss ss so so sb so so}", "reach_id", result->id.text, "tool",
                  json_name(result->tool), "status", reason->status, "reason",
                  error_name(&result->outcome), "rule", json_name(result->rule), "message",
                  json_name(result->outcome.message), "executed", result->has_executed, "exit_code",
                  has_run ? json_integer(result_tool_status(result)) : json_null(), "signal",
                  has_run && WIFSIGNALED(status) ? json_integer(WTERMSIG(status)) : json_null());
    json_object_update_new(object, json_pack("{ss* ss*}", "approval_id", result->approval_id,
                                             "fallback_action", result->fallback_action));
    if (result->outcome.retry_after_ms)
        json_object_set_new(
            object, "retry_after_s",
            json_integer((json_int_t)(result->outcome.retry_after_ms + 999) / 1000));
    if (result->problems.count)
        json_object_set_new(object, "errors", json_names(result->problems));
    events_add_to(&result->events, object);
    json_object_set_new(object, "enforcer", json_name(result->enforcer));
    json_object_set_new(object, "protections", protections_json(&result->protections));
    json_object_set_new(object, "latency_ms", milliseconds(result->latency_us));
    json_object_set_new(object, "usage",
                        json_pack("{so sI}", "cpu_ms", milliseconds(result->ending.cpu_us),
                                  "peak_memory_bytes",
                                  (json_int_t)result->ending.peak_memory_bytes));
    return object;
}

/* JSON output goes back as the tool wrote it, so that no number loses a digit. NULL where it is not
 * JSON; else the caller frees it. */
static char *as_json_line(const Capture *output)
{
    if (!output->kept.size || capture_overflows(output) ||
        memchr(output->kept.data, '\0', output->kept.size))
        return NULL;
    SCOPED_JSON json_t *value =
        json_loadb(output->kept.data, output->kept.size,
                   JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    if (!value || json_is_null(value) || json_depth(value) > MAX_RESULT_DEPTH)
        return NULL;
    char *text = allocated(strndup(output->kept.data, output->kept.size));
    for (char *at = text;
         (at = strpbrk(at, "\r\n"));) /* in JSON, these are never inside a string */
        *at = ' ';
    return text;
}

char *result_json_line(const Result *result)
{
    const Capture *output = &result->captures[0];
    const Capture *errors = &result->captures[1];
    SCOPED_MEMORY char *parsed = as_json_line(output);
    SCOPED_JSON json_t *object = result_summary(result);
    if (result->outcome.reason == REASON_TOOL_NOT_REGISTERED)
        json_object_set_new(object, "available_tools", json_names(result->available_tools));
    json_object_set_new(object, "stdout",
                        json_output(output->kept.data, parsed ? 0 : output->kept.size));
    json_object_set_new(object, "stderr", json_output(errors->kept.data, errors->kept.size));
    json_object_set_new(object, "truncated",
                        json_boolean(capture_overflows(output) || capture_overflows(errors)));
    json_object_set_new(object, "fields_removed", json_array());

    SCOPED_MEMORY char *rest = json_line(object);
    char *line = NULL;
    rest[strlen(rest) - 1] = '\0';
    return allocated(asprintf(&line, "%s,\"result\":%s}", rest, parsed ?: "null") < 0 ? NULL
                                                                                      : line);
}
