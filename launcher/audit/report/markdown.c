/* The report for a post-mortem. All that a caller or a tool chose stands in a code span. */
#include <sys/param.h>

#include "audit/query/calls.h"
#include "audit/report/formats.h"
#include "base/value.h"
#include "policy/plan/decide.h"

enum {
    MOST_DETAILED = 200,
    MOST_EVENTS = 50,
    MOST_REQUESTS = 1000,
};

typedef struct {
    FILE *stream;
    CallLog *log;
    Arena arena;
    size_t notable;
    size_t requests;
    uint64_t unlisted;
} Writer;

/* Its fence is longer than any run of backticks in it, and it holds no line end. */
static const char *code(Arena *arena, const char *text)
{
    text = visible(arena, text);
    size_t longest = 0;
    for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
        longest = MAX(longest, strspn(at, "`"));
    const char *fence = memset(arena_alloc(arena, longest + 2), '`', longest + 1);
    const char *pad = longest || *text == ' ' ? " " : "";
    return *text ? arena_format(arena, "%s%s%s%s%s", fence, pad, text, pad, fence) : "";
}

static const char *field(Writer *writer, const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return value && !json_is_null(value)
               ? code(&writer->arena, value_spelling(&writer->arena, value))
               : "";
}

static void write_header(Writer *writer, const char *title, const char *const *keys, size_t count)
{
    fprintf(writer->stream, "\n## %s\n\n", title);
    for (size_t i = 0; i < count; i++)
        fprintf(writer->stream, "| %s ", keys[i]);
    fputs("|\n", writer->stream);
    for (size_t i = 0; i < count; i++)
        fputs("|---", writer->stream);
    fputs("|\n", writer->stream);
}

/* Renderers differ on an escaped | in a table, so it is spelled as a hidden character is. */
static void write_row(Writer *writer, const json_t *row, const char *const *keys, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        fputs("| ", writer->stream);
        for (const char *at = field(writer, row, keys[i]); *at; at++)
            fputs(*at == '|' ? "\ufffd7c" : (char[]){*at, '\0'}, writer->stream);
        fputc(' ', writer->stream);
    }
    fputs("|\n", writer->stream);
    arena_free(&writer->arena);
}

#define KEYS(...) (const char *const[]){__VA_ARGS__}, COUNT(((const char *const[]){__VA_ARGS__}))
#define TIMELINE KEYS("time", "reach_id", "agent", "tool", "status", "reason", "latency_ms")
#define REQUESTS KEYS("time", "reach_id", "tool", "operation", "statement", "targets", "outcome")

static void write_table(Writer *writer, const char *title, const json_t *rows,
                        const char *const *keys, size_t count)
{
    if (json_array_size(rows))
        write_header(writer, title, keys, count);
    for (size_t i = 0; i < json_array_size(rows); i++)
        write_row(writer, json_array_get(rows, i), keys, count);
}

static void write_summary(Writer *writer, const Report *report)
{
    const json_t *facts = report->facts;
    const json_t *total = report->total;
    fprintf(writer->stream,
            "# Reach audit report\n\n- Of: %s\n- Made: %s, from %s\n- Head of the chain, for "
            "`reach audit verify --head`: %s\n",
            *report->scope ? field(writer, facts, "scope") : "the whole journal",
            field(writer, facts, "made"), field(writer, facts, "journal"),
            field(writer, facts, "head"));
    fprintf(writer->stream, "- %s\n", json_text_at(facts, "verdict"));
    if (!total) {
        fputs("\nNo call matches.\n", writer->stream);
        return;
    }
    fprintf(writer->stream, "- Calls: from %s to %s\n", field(writer, facts, "first"),
            field(writer, facts, "last"));
    SCOPED_JSON json_t *totals = json_pack("[O]", total);
    write_table(writer, "In all", totals,
                KEYS("calls", "denied", "violations", "pending", "errors", "failures"));
    write_table(
        writer, "By tool and agent", report->groups,
        KEYS("tool", "agent", "calls", "denied", "violations", "pending", "errors", "failures"));
    write_table(writer, "Rules that refused most", json_object_get(total, "refusing_rules"),
                KEYS("reason", "rule", "calls"));
    write_table(writer, "Targets refused most", json_object_get(total, "refused_targets"),
                KEYS("operation", "target", "calls"));
    write_table(writer, "Fields removed most", json_object_get(total, "removed_fields"),
                KEYS("field", "calls"));
}

static void write_decisions(Writer *writer, const json_t *decisions)
{
    if (json_array_size(decisions))
        fputs("\n## Approvals, tokens and sessions\n\n", writer->stream);
    for (size_t i = 0; i < json_array_size(decisions); i++) {
        const json_t *decision = json_array_get(decisions, i);
        fprintf(writer->stream, "- %s %s\n", field(writer, decision, "time"),
                code(&writer->arena, decision_sentence(&writer->arena, decision)));
        arena_free(&writer->arena);
    }
}

static void write_events(Writer *writer, const json_t *events)
{
    for (size_t i = 0; i < MIN(json_array_size(events), MOST_EVENTS); i++) {
        const json_t *event = json_array_get(events, i);
        bool is_guards = equal(json_text_at(event, "layer"), LAYER_GUARD);
        fprintf(writer->stream, "- %s: %s %s %s, in %s by %s, count %s\n",
                is_guards ? "Refused by the guard" : "Kernel event", field(writer, event, "kind"),
                field(writer, event, "operation"), field(writer, event, "target"),
                is_guards ? "a request" : field(writer, event, "syscall"),
                field(writer, event, "exe"), field(writer, event, "count"));
        if (*json_text_at(event, "statement"))
            fprintf(writer->stream, "  - Statement: %s\n", field(writer, event, "statement"));
        if (*json_text_at(event, "hint"))
            fprintf(writer->stream, "  - Hint: %s\n", field(writer, event, "hint"));
    }
    if (json_array_size(events) > MOST_EVENTS)
        fprintf(writer->stream, "- And %zu more events.\n", json_array_size(events) - MOST_EVENTS);
}

static bool write_if_notable(void *context, json_t *call)
{
    static const char *const LINES[][2] = {
        {"Reach ID", "reach_id"},
        {"Agent", "agent"},
        {"User", "user"},
        {"Session", "session"},
        {"Request", "request_id"},
        {"Arguments", "arguments"},
        {"Command", "command"},
        {"Message", "message"},
        {"Gate", "gate"},
        {"Rule", "rule"},
        {"Which read", "rule_text"},
        {"Approval", "approval_id"},
        {"Exit status", "exit_code"},
        {"Kept whole", "kept"},
    };
    Writer *writer = context;
    if ((call_is(call, "allowed") || call_is(call, "pending_approval")) &&
        !json_integer_value(json_object_get(call, "exit_code")) &&
        !json_array_size(json_object_get(call, "violations")) &&
        !json_array_size(json_object_get(call, "accesses")))
        return true;
    if (!writer->notable)
        fputs("\n## Calls that were refused, failed or watched\n", writer->stream);
    if (++writer->notable > MOST_DETAILED)
        return true;
    call_add_details(writer->log, call);
    SCOPED_JSON json_t *shown = call_for_display(call);
    fprintf(writer->stream, "\n### %s %s: %s %s\n\n", field(writer, call, "time"),
            field(writer, call, "tool"), field(writer, shown, "status"),
            field(writer, shown, "reason"));
    for (size_t i = 0; i < COUNT(LINES); i++)
        if (*field(writer, call, LINES[i][1]))
            fprintf(writer->stream, "- %s: %s\n", LINES[i][0], field(writer, call, LINES[i][1]));
    write_events(writer, json_object_get(call, "events"));
    if (json_integer_value(json_object_get(call, "events_dropped")))
        fprintf(writer->stream, "- Events that were only counted: %s\n",
                field(writer, call, "events_dropped"));
    if (json_object_get(call, "refusals_dropped"))
        fprintf(writer->stream, "  - Refusals: %s\n", field(writer, call, "refusals_dropped"));
    const json_t *dropped = json_object_get(call, "dropped");
    for (size_t i = 0; i < json_array_size(dropped); i++)
        fprintf(writer->stream, "  - %s\n",
                code(&writer->arena, dropped_sentence(&writer->arena, json_array_get(dropped, i))));
    arena_free(&writer->arena);
    return true;
}

static bool write_requests(void *context, json_t *call)
{
    Writer *writer = context;
    size_t index;
    json_t *request;
    writer->unlisted += json_count_at(call, "requests_unlisted");
    json_array_foreach(json_object_get(call, "requests"), index, request) {
        if (!writer->requests)
            write_header(writer, "Requests", REQUESTS);
        if (++writer->requests > MOST_REQUESTS)
            continue;
        SCOPED_JSON json_t *row = json_pack(
            "{sO? sO? ss ss}", "reach_id", json_object_get(call, "reach_id"), "tool",
            json_object_get(call, "tool"), "outcome", request_outcome(&writer->arena, request),
            "targets", value_listed(&writer->arena, json_object_get(request, "targets"), ", "));
        json_object_update_missing(row, request);
        write_row(writer, row, REQUESTS);
    }
    return true;
}

static bool write_in_timeline(void *writer, json_t *call)
{
    SCOPED_JSON json_t *shown = call_for_display(call);
    write_row(writer, shown, TIMELINE);
    return true;
}

static void write_rest(FILE *stream, size_t count, size_t most)
{
    if (count > most)
        fprintf(stream, "\nAnd %zu more, which `reach audit show` and the HTML report have.\n",
                count - most);
}

bool report_write_markdown(const Report *report, FILE *stream, Error *error)
{
    Writer writer = {stream, report->log};
    write_summary(&writer, report);
    write_decisions(&writer, report->decisions);
    bool is_read = call_log_select(report->log, report->filter, write_if_notable, &writer, error);
    write_rest(stream, writer.notable, MOST_DETAILED);
    is_read =
        is_read && call_log_select(report->log, report->filter, write_requests, &writer, error);
    write_rest(stream, writer.requests, MOST_REQUESTS);
    if (writer.unlisted)
        fprintf(stream, "\nRequests that were only counted: %llu\n",
                (unsigned long long)writer.unlisted);
    if (report->total)
        write_header(&writer, "Timeline", TIMELINE);
    is_read =
        is_read && call_log_select(report->log, report->filter, write_in_timeline, &writer, error);
    arena_free(&writer.arena);
    return is_read;
}
