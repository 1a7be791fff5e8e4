#include "output/notes.h"

#include <inttypes.h>

#include "base/text.h"

enum {
    MOST_SHOWN = 10
};

static void add_events(Buffer *notes, const Result *result, EventKind kind)
{
    SCOPED(arena_free) Arena arena = {0};
    size_t count = result->events.of[kind].count;
    for (size_t i = 0; i < count && i < MOST_SHOWN; i++) {
        const Event *event = &result->events.of[kind].items[i];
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
    if (count > MOST_SHOWN)
        buffer_add_line(notes, "reach:   and %zu more", count - MOST_SHOWN);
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

void notes_add(Buffer *notes, const Result *result)
{
    const Error *outcome = &result->outcome;
    const ReasonInfo *reason = reason_info(outcome->reason);
    bool has_failed = result->has_executed && result_tool_status(result) != 0;
    bool shows_probes = has_failed && result->events.of[EVENT_PROBE].count;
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
