/* reach audit show */

#include "audit/query/calls.h"
#include "audit/query/details.h"
#include "cli/audit.h"
#include "cli/show.h"

/* A space parts the fields. */
static const char *const WHO_ASKED =
    "reach_id time ended tool status reason message rule rule_text session agent user role "
    "environment request_id chain_id traceparent uid via trial check manifest manifest_copy "
    "manifest_error command arguments arguments_text cwd";
static const char *const AUTHORIZATION =
    "stage risk token_chain approval_id decided_by decided_uid "
    "decided decision_reason fallback_action";
static const char *const HOW_IT_RAN =
    "server enforcer protections executed exit_code signal latency_ms usage original_reach_id "
    "attempts "
    "sources "
    "rows bytes total_rows total_bytes fields_returned fields_removed masked_in_full_by "
    "output_sha256 withheld_stdout withheld_stderr triggers kept kept_error "
    "requests_unlisted";

static void show_part(Arena *arena, const json_t *call, const char *fields)
{
    for (char *rest = arena_copy(arena, fields); rest;)
        show_field(call, strsep(&rest, " "));
}

static void show_event(const json_t *event)
{
    SCOPED(arena_free) Arena own = {0};
    Arena *arena = &own;
    json_int_t count = json_integer_value(json_object_get(event, "count"));
    putchar('\n');
    print_line(stdout, "%-18s%s %s%s", json_text_at(event, "kind"),
               json_text_at(event, "operation"), name_at(arena, event, "target"),
               count > 1 ? arena_format(arena, " (%lld times)", count) : "");
    const char *syscall = json_text_at(event, "syscall");
    print_line(stdout, "  %-16s%s, pid %s, %s%s%sat %s; layer %s", "by",
               name_at(arena, event, "exe"), value_listed(arena, json_object_get(event, "pid"), ""),
               *syscall ? "in " : "", syscall, *syscall ? " " : "", json_text_at(event, "time"),
               json_text_at(event, "layer"));
    if (*json_text_at(event, "statement"))
        print_line(stdout, "  %-16s%s", "statement", name_at(arena, event, "statement"));
    if (*json_text_at(event, "rule"))
        print_line(stdout, "  %-16s%s  %s", "rule", name_at(arena, event, "rule"),
                   json_text_at(event, "rule_text"));
    if (*json_text_at(event, "hint"))
        print_line(stdout, "  %-16s%s", "hint", name_at(arena, event, "hint"));
}

static void show_request(const json_t *request)
{
    SCOPED(arena_free) Arena arena = {0};
    const json_t *targets = json_object_get(request, "targets");
    putchar('\n');
    print_line(stdout, "%-18s%s %s", "request", json_text_at(request, "operation"),
               name_at(&arena, request, "target"));
    for (size_t i = 1; i < json_array_size(targets); i++)
        print_line(stdout, "  %-16s%s", i == 1 ? "with" : "",
                   name_from_json(&arena, json_string_value(json_array_get(targets, i)) ?: ""));
    if (*json_text_at(request, "statement"))
        print_line(stdout, "  %-16s%s", "statement", name_at(&arena, request, "statement"));
    print_line(stdout, "  %-16s%s; first sent at %s", "outcome", request_outcome(&arena, request),
               json_text_at(request, "time"));
}

static void show_details(Arena *arena, const json_t *details)
{
    SCOPED_JSON json_t *call = call_for_display(details);
    size_t index;
    const json_t *item;
    show_part(arena, call, WHO_ASKED);
    putchar('\n');
    json_array_foreach(json_object_get(call, "gate_decisions"), index, item)
        print_line(stdout, "%-18s%-12s%-15s%s  %s", index ? "" : "gates",
                   json_text_at(item, "gate"), json_text_at(item, "decision"),
                   name_at(arena, item, "rule"), json_text_at(item, "rule_text"));
    show_part(arena, call, AUTHORIZATION);
    json_array_foreach(json_object_get(call, "decisions"), index, item)
        print_line(stdout, "%-18s%s %s", index ? "" : "decisions", json_text_at(item, "time"),
                   decision_sentence(arena, item));
    putchar('\n');
    show_part(arena, call, HOW_IT_RAN);
    if (json_integer_value(json_object_get(call, "events_dropped")))
        show_part(arena, call, "events_dropped refusals_dropped");
    json_array_foreach(json_object_get(call, "dropped"), index, item)
        print_line(stdout, "%-18s%s", "dropped", dropped_sentence(arena, item));
    json_array_foreach(json_object_get(call, "events"), index, item)
        show_event(item);
    json_array_foreach(json_object_get(call, "requests"), index, item)
        show_request(item);
}

static bool take_two(void *calls, json_t *call)
{
    json_array_append(calls, call);
    return json_array_size(calls) < 2;
}

static int show(Arena *arena, const Arguments *arguments)
{
    SCOPED(query_free) AuditQuery query = {0};
    SCOPED_JSON json_t *calls = json_array();
    const char *id = in_lower_case(arena, arguments->operands.items[0]);
    query.filter.id_prefix = id;
    if (!query_begin(&query, arena, arguments) || !query_select(&query, take_two, calls))
        return trouble(&query.error);
    if (json_array_size(calls) != 1) {
        print_line(stderr, "reach: %s Reach ID starts with `%.80s`; `reach audit list` shows them",
                   json_array_size(calls) ? "more than one" : "no recorded", id);
        return STATUS_TROUBLE;
    }
    json_t *call = json_array_get(calls, 0);
    call_add_details(&query.log, call);
    if (!call_log_check_index(&query.log, &query.error))
        return trouble(&query.error);
    if (option_value(arguments, "json"))
        print_json(json_incref(call));
    else
        show_details(arena, call);
    return STATUS_FINE;
}

const Command COMMAND_AUDIT_SHOW = {
    "audit show",
    {"reach audit show REACH_ID",
     "Shows one call in full: who asked, which lines decided, and what the tool did.\nThe start "
     "of an ID is enough.",
     "reach audit show 019b5661-7c40", (const Option[]){OPTION_JOURNAL, OPTION_JSON, {0}}},
    1,
    show,
};
