#include "cli/notes.h"

#include <inttypes.h>

#include "base/text.h"

enum {
    MOST_SHOWN = 10
};

static void print_events(const Result *result, EventKind kind)
{
    SCOPED(arena_free) Arena arena = {0};
    size_t count = result->events.of[kind].count;
    for (size_t i = 0; i < count && i < MOST_SHOWN; i++) {
        const Event *event = &result->events.of[kind].items[i];
        const char *operation = word_name(OPERATION_WORDS, (int)event->operation);
        const char *times =
            event->count > 1 ? arena_format(&arena, " (%" PRIu64 " times)", event->count) : "";
        if (!event->target) { /* concealed */
            print_line(stderr, "reach:   %s: %s%s", EVENT_NAMES[kind], operation, times);
            continue;
        }
        print_line(stderr, "reach:   %s: %s %s%s, by %s", EVENT_NAMES[kind], operation,
                   event->target, times, event->exe);
        print_line(stderr, "reach:     hint: %s", event->hint);
    }
    if (count > MOST_SHOWN)
        print_line(stderr, "reach:   and %zu more", count - MOST_SHOWN);
}

static void print_available_tools(const Result *result)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *names = "";
    for (size_t i = 0; i < result->available_tools.count && i <= MOST_SHOWN; i++)
        names = arena_join(&arena, names, ", ",
                           i < MOST_SHOWN ? result->available_tools.items[i] : "...");
    print_line(stderr, "reach: available tools: %s", names);
}

void notes_print(const Result *result)
{
    const Error *outcome = &result->outcome;
    const ReasonInfo *reason = reason_info(outcome->reason);
    bool has_failed = result->has_executed && result_tool_status(result) != 0;
    bool shows_probes = has_failed && result->events.of[EVENT_PROBE].count;
    if (!*outcome->message && !shows_probes)
        return;

    if (outcome->reason != REASON_OK)
        print_line(stderr, "reach: %s (%s): %s", reason->status, error_name(outcome),
                   outcome->message);
    else if (*outcome->message)
        print_line(stderr, "reach: warning: %s", outcome->message);
    else
        print_line(stderr, "reach: %s failed; one of these refusals may be why", result->tool);
    for (size_t i = 1; i < result->problems.count; i++)
        print_line(stderr, "reach: %s", result->problems.items[i]);
    if (outcome->reason == REASON_TOOL_NOT_REGISTERED)
        print_available_tools(result);
    if (result->fallback_action)
        print_line(stderr, "reach: instead: %s", result->fallback_action);
    print_events(result, EVENT_VIOLATION);
    if (shows_probes)
        print_events(result, EVENT_PROBE);
    if (result->events.dropped)
        print_line(stderr, "reach:   %" PRIu64 " further events were only counted",
                   result->events.dropped);
    print_line(stderr, "reach: Reach ID %s%s%s", result->id.text, result->rule ? ", rule " : "",
               result->rule ?: "");
}

void notes_announce_wait(const char *approval_id)
{
    print_line(stderr, "reach: waiting for a person: reach approvals show %s", approval_id);
}
