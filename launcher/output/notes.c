#include "output/notes.h"

#include <inttypes.h>

#include "base/text.h"
#include "output/excerpt.h"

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

void notes_add(Buffer *notes, const Result *result)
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
