/* reach audit list and tail */
#include "audit/query/calls.h"
#include "audit/query/cursor.h"
#include "cli/audit.h"

enum {
    TAIL_CALLS = 10
};

#define ROW "%-25s%-37s%-17s%-23s %-11s%-16s %s"

typedef struct {
    const Filter *filter;
    bool as_json;
    bool has_header;
    Cursor cursor;
} Listing;

static void print_row(Listing *listing, const json_t *call, const char *const cells[4])
{
    SCOPED(arena_free) Arena arena = {0};
    if (!listing->has_header)
        printf(ROW "\n", "time", "reach_id", "status", "reason", "violations", "agent", "tool");
    listing->has_header = true;
    print_line(stdout, ROW, cells[0], json_text_at(call, "reach_id"), cells[1], cells[2], cells[3],
               *json_text_at(call, "agent") ? name_at(&arena, call, "agent") : "-",
               arena_format(&arena, "%s%s", name_at(&arena, call, "tool"),
                            json_object_get(call, "check")   ? " (--check)"
                            : json_object_get(call, "trial") ? " (trial)"
                            : json_integer_value(json_object_get(call, "events_dropped"))
                                ? " (events dropped)"
                                : ""));
}

static bool print_call(void *context, json_t *call)
{
    Listing *listing = context;
    char violations[24];
    snprintf(violations, sizeof violations, "%zu",
             json_array_size(json_object_get(call, "violations")));
    SCOPED_JSON json_t *shown = listing->as_json ? NULL : call_for_display(call);
    if (!shown)
        print_json(json_incref(call));
    else
        print_row(listing, call,
                  (const char *[]){json_text_at(call, "time"), json_text_at(shown, "status"),
                                   json_text_at(shown, "reason"), violations});
    return !ferror(stdout);
}

static int list(Arena *arena, const Arguments *arguments)
{
    SCOPED(query_free) AuditQuery query = {0};
    Listing listing = {.as_json = option_value(arguments, "json")};
    return query_begin(&query, arena, arguments) && query_select(&query, print_call, &listing)
               ? STATUS_FINE
               : trouble(&query.error);
}

static bool print_if_ended(void *listing, json_t *call)
{
    return call_is(call, "running") || print_call(listing, call);
}

static void print_event(const ReplayStep *step)
{
    SCOPED(arena_free) Arena arena = {0};
    const json_t *event = json_object_get(step->record, "event");
    const char *statement = name_at(&arena, event, "statement");
    print_line(stdout, "%-25s%-37s  %s: %s %s%s%s", json_text_at(step->record, "time"),
               json_text_at(step->record, "reach_id"), json_text_at(step->record, "kind"),
               json_text_at(event, "operation"), name_at(&arena, event, "target"),
               *statement ? ": " : "", statement);
}

static bool follow(void *context, const ReplayStep *step)
{
    Listing *listing = context;
    cursor_advance(&listing->cursor, step->line);
    bool has_ended = step->call && call_has_ended(step->call);
    bool is_event = step->call && !listing->as_json && json_object_get(step->record, "event") &&
                    !equal(json_text_at(step->record, "kind"), "probe");
    if ((!has_ended && !is_event) || !filter_passes(listing->filter, step->call))
        return true;
    if (is_event)
        print_event(step);
    return is_event || print_call(listing, step->call);
}

static bool read_on(AuditQuery *query, Listing *listing)
{
    CallLog *log = &query->log;
    CursorStatus status;
    if (query_has_no_journal(query))
        return true;
    if (!query_refresh(query) ||
        !cursor_find(&listing->cursor, &log->reader, &status, &query->error))
        return false;
    if (status != CURSOR_FOUND)
        print_line(stderr,
                   "reach: the journal was cut, pruned or replaced; calls may be missed here");
    return call_log_replay(log, cursor_next(&listing->cursor), NULL, NULL, follow, listing,
                           &query->error);
}

static int tail(Arena *arena, const Arguments *arguments)
{
    SCOPED(query_free) AuditQuery query = {0};
    Listing listing = {&query.filter, option_value(arguments, "json")};
    if (!query_begin(&query, arena, arguments))
        return trouble(&query.error);
    if (!query.filter.newest && !query.filter.since_ms)
        query.filter.newest = TAIL_CALLS;
    if (query_has_no_journal(&query))
        print_line(stderr, "reach: no call has been recorded in %s yet", query.log.folder);
    else if (!query_select(&query, print_if_ended, &listing) ||
             !cursor_at_end(&listing.cursor, &query.log.reader, &query.error))
        return trouble(&query.error);
    for (bool has_failed = false; query_pause(&query, has_failed);)
        has_failed = !read_on(&query, &listing);
    return STATUS_FINE;
}

static const Option OPTIONS[] = {OPTIONS_FILTER, {"json", NULL, "print JSON Lines"}, {0}};

const Command COMMAND_AUDIT_LIST = {
    "audit list",
    {"reach audit list",
     "Lists the recorded calls, oldest first.\nA call has to pass each filter. Of one that is "
     "repeated, any value will do, but for --value.",
     "reach audit list --value 2026120100001 --since 2d", OPTIONS},
    .run = list,
};

const Command COMMAND_AUDIT_TAIL = {
    "audit tail",
    {"reach audit tail",
     "Follows the journal: the last ten calls, then each as it ends.\nWithout --json, each "
     "violation, "
     "access and request shows as it happens too.",
     "reach audit tail --agent sales", OPTIONS},
    .run = tail,
};
