#include "output/call_output.h"

#include <errno.h>
#include <inttypes.h>

#include "output/excerpt.h"
#include "output/mcp_result.h"

enum {
    MOST_SHOWN = 10,
    MOST_EVENT_BYTES = 4096, /* of each kind */
};

static void add_events(Buffer *notes, const Result *result, EventKind kind)
{
    SCOPED(arena_free) Arena arena = {0};
    Excerpt excerpt = excerpt_of(&arena, &result->events, 1U << kind, MOST_SHOWN, MOST_EVENT_BYTES);
    for_each(event, excerpt.shown.of[kind]) {
        const char *operation = word_name(OPERATION_WORDS, (int)event->operation);
        const char *times =
            event->count > 1 ? arena_format(&arena, " (%" PRIu64 " times)", event->count) : "";
        if (!event->target) { /* concealed */
            buffer_add_line(notes, "reach:   %s: %s%s", EVENT_NAMES[kind], operation, times);
            continue;
        }
        buffer_add_line(notes, "reach:   %s: %s %s%s, by %s", EVENT_NAMES[kind], operation,
                        event->target, times, event->exe);
        buffer_add_line(notes, "reach:     hint: %s", event->hint);
    }
    if (excerpt.is_abridged)
        buffer_add_line(notes, "reach:   and %" PRIu64 " more",
                        excerpt.shown.dropped - result->events.dropped);
}

static void add_available_tools(Buffer *notes, const Result *result)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *names = "";
    for (size_t i = 0; i < result->available_tools.count && i <= MOST_SHOWN; i++)
        names = arena_join(&arena, names, ", ",
                           i < MOST_SHOWN ? result->available_tools.items[i] : "...");
    buffer_add_line(notes, "reach: available tools: %s", names);
}

/* What reach-exec tells a person on standard error. A clean call that ran adds nothing. */
static void notes_add(Buffer *notes, const Result *result)
{
    const Error *outcome = &result->outcome;
    const ReasonInfo *reason = reason_info(outcome->reason);
    bool has_failed = result->has_executed && result_tool_status(result) != 0;
    bool shows_probes = has_failed && result->events.of[EVENT_PROBE].count;
    if (result->original_id && result->reply.is_gathered)
        buffer_add_line(notes, "reach: %s: %s did not run again; this is the result of the call %s",
                        equal(outcome->name, CACHED) ? CACHED : REPLAYED, result->tool,
                        result->original_id);
    if (!*outcome->message && !shows_probes)
        return;

    if (outcome->reason != REASON_OK)
        buffer_add_line(notes, "reach: %s (%s): %s", reason->status, error_name(outcome),
                        outcome->message);
    else if (*outcome->message)
        buffer_add_line(notes, "reach: warning: %s", outcome->message);
    else
        buffer_add_line(notes, "reach: %s failed; one of these refusals may be why", result->tool);
    for (size_t i = 1; i < result->problems.count; i++)
        buffer_add_line(notes, "reach: %s", result->problems.items[i]);
    if (outcome->reason == REASON_TOOL_NOT_REGISTERED)
        add_available_tools(notes, result);
    if (result->fallback_action)
        buffer_add_line(notes, "reach: instead: %s", result->fallback_action);
    add_events(notes, result, EVENT_VIOLATION);
    if (shows_probes)
        add_events(notes, result, EVENT_PROBE);
    if (result->events.dropped)
        buffer_add_line(notes, "reach:   %" PRIu64 " further events were only counted",
                        result->events.dropped);
    buffer_add_line(notes, "reach: Reach ID %s%s%s", result->id.text, result->rule ? ", rule " : "",
                    result->rule ?: "");
}

static void take_stream(Buffer *stream, Buffer *backlog, Body *body)
{
    if (backlog->size)
        buffer_add(backlog, body->text.data, body->text.size);
    buffer_move(stream, backlog->size ? backlog : &body->text);
}

CallOutput call_output_of(Result *result, OutputFormat form)
{
    CallOutput printed = {result_exit_status(result), result->id};
    if (form == PRINT_JSON) {
        result_add_json(&printed.output, result);
        return printed;
    }
    if (result->outcome.reason != REASON_OK || form == PRINT_PLAIN)
        notes_add(&printed.notes, result);
    if (form == PRINT_MCP) {
        mcp_result_add(&printed.output, result);
        return printed;
    }
    Reply *reply = &result->reply;
    take_stream(&printed.output, &reply->sent.backlogs[0], &reply->output);
    take_stream(&printed.errors, &reply->sent.backlogs[1], &reply->errors);
    if (reply->sent.failure && reply->sent.failure != EPIPE) {
        buffer_add_line(&printed.notes,
                        "reach: cannot write the output: %s; the call's Reach ID is %s",
                        strerror(reply->sent.failure), result->id.text);
        printed.exit_status = EXIT_REACH_FAILED;
        buffer_free(&printed.output);
    }
    return printed;
}

CallOutput call_output_of_failure(const char *tool, const Error *failure, OutputFormat form)
{
    SCOPED(result_free) Result result;
    result_begin(&result, &(Error){0});
    result.tool = tool;
    result.outcome = *failure;
    result.has_executed = failure->reason == REASON_OUTCOME_UNKNOWN;
    return call_output_of(&result, form);
}

void call_output_free(CallOutput *printed)
{
    buffer_free(&printed->output);
    buffer_free(&printed->errors);
    buffer_free(&printed->notes);
}
