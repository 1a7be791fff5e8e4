#include "audit/query/details.h"

#include <sys/param.h>

#include "audit/journal/archive.h"
#include "audit/journal/events.h"
#include "audit/query/calls.h"
#include "base/path.h"
#include "base/value.h"

enum {
    LONGEST_QUOTE = 300,
    MOST_MANIFESTS = 16,
};

static json_t *lines_of(const char *text)
{
    json_t *lines = json_array();
    text += starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    while (*text) {
        text += strspn(text, " ");
        size_t length = strcspn(text, "\r\n");
        json_array_append_new(lines, json_output(text, MIN(length, LONGEST_QUOTE)));
        text += length + starts_with(text + length, "\r\n") + (text[length] != '\0');
    }
    return lines;
}

/* A list of lines, or a string that says why not. */
static json_t *manifest_of(CallLog *log, const char *path, const char *sha256)
{
    SCOPED(arena_free) Arena arena = {0};
    log->manifests = log->manifests ?: json_object();
    if (json_object_get(log->manifests, sha256))
        return json_object_get(log->manifests, sha256);
    if (json_object_size(log->manifests) >= MOST_MANIFESTS)
        json_object_clear(log->manifests);
    Bytes text = {""};
    const char *fault = archive_fault(path, sha256);
    if (!fault && !read_file(&arena, path, MANIFEST_MAX_BYTES, &text))
        fault = "cannot be read";
    json_t *manifest = fault ? json_string(fault) : lines_of(text.data);
    json_object_set_new(log->manifests, sha256, manifest);
    return manifest;
}

/* Adds the text of the line that the object's `rule` names. */
static void quote_rule(json_t *object, const json_t *lines)
{
    const char *colon = strrchr(json_text_at(object, "rule"), ':');
    json_object_set(object, "rule_text",
                    json_array_get(lines, colon ? strtoul(colon + 1, NULL, 10) - 1 : SIZE_MAX));
}

static json_t *gate_decisions(const json_t *call, const json_t *lines)
{
    SCOPED(arena_free) Arena arena = {0};
    json_t *decisions = json_array();
    const char *file = path_name(json_text_at(call, "manifest"));
    const char *gate;
    json_t *cited;
    json_object_foreach(json_object_get(call, "gates"), gate, cited)
        for (size_t i = 0; i < json_array_size(cited); i++)
            json_array_append_new(
                decisions,
                json_pack("{ss ss ss}", "gate", gate, "decision",
                          equal(gate, "consent") || equal(gate, "history") ? "needs_approval"
                                                                           : "passed",
                          "rule",
                          arena_format(&arena, "%s:%lld", file,
                                       json_integer_value(json_array_get(cited, i)))));
    if (json_object_get(call, "gate"))
        json_array_append_new(
            decisions, json_pack("{sO ss sO?}", "gate", json_object_get(call, "gate"), "decision",
                                 call_is(call, "pending_approval") ? "waiting" : "refused", "rule",
                                 json_object_get(call, "rule")));
    for (size_t i = 0; i < json_array_size(decisions); i++)
        quote_rule(json_array_get(decisions, i), lines);
    return decisions;
}

/* NULL past the end of that kind's list. */
static json_t *event_at(const json_t *call, const json_t *lines, EventKind kind, size_t index)
{
    json_t *event = json_array_get(json_object_get(call, EVENT_LISTS[kind]), index);
    if (!event)
        return NULL;
    const json_t *times = json_object_get(json_object_get(call, "event_times"), EVENT_LISTS[kind]);
    json_t *time = json_array_get(times, index) ?: json_object_get(call, "ended");
    json_t *shown = json_pack("{ss sO?}", "kind", EVENT_NAMES[kind], "time", time);
    json_object_update(shown, event);
    quote_rule(shown, lines);
    return shown;
}

/* In the journal's order, since many share a millisecond. Those with no record come last. */
static json_t *events_in_order(const json_t *call, const json_t *lines)
{
    json_t *events = json_array();
    size_t shown[EVENT_KINDS] = {0};
    size_t index;
    json_t *name, *event;
    json_array_foreach(json_object_get(call, "event_kinds"), index, name)
        for (EventKind kind = 0; kind < EVENT_KINDS; kind++)
            if (equal(json_string_value(name) ?: "", EVENT_NAMES[kind]))
                json_array_append_new(events, event_at(call, lines, kind, shown[kind]++));
    for (EventKind kind = 0; kind < EVENT_KINDS; kind++)
        while ((event = event_at(call, lines, kind, shown[kind]++)))
            json_array_append_new(events, event);
    return events;
}

void call_add_subjects(const json_t *call, json_t *subjects)
{
    json_array_extend(subjects, json_object_get(call, "token_chain"));
    json_array_append(subjects, json_object_get(call, "approval_id"));
    json_array_append(subjects, json_object_get(call, "reach_id"));
}

void call_add_details(CallLog *log, json_t *call)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *folder = log->folder;
    const char *sha256 =
        json_text_at(call, json_object_get(call, "manifest_copy_sha256") ? "manifest_copy_sha256"
                                                                         : "manifest_sha256");
    const char *path = archived_manifest(&arena, folder, sha256);
    const json_t *lines = path ? manifest_of(log, path, sha256) : NULL;
    if (json_is_array(lines))
        json_object_set_new(call, "manifest_copy", json_name(path));
    else if (lines && !equal(json_text_at(call, "reason"), "manifest_invalid"))
        json_object_set_new(
            call, "manifest_error",
            json_name(arena_format(&arena, "%s %s", path, json_string_value(lines))));
    if (json_object_get(call, "kept_sha256")) {
        path = archived_call(&arena, folder, json_text_at(call, "reach_id"));
        const char *fault = archive_fault(path, json_text_at(call, "kept_sha256"));
        json_object_set_new(
            call, fault ? "kept_error" : "kept",
            json_name(fault ? arena_format(&arena, "%s %s", path ?: "it", fault) : path));
    }
    quote_rule(call, lines);
    json_object_set_new(call, "gate_decisions", gate_decisions(call, lines));
    SCOPED_JSON json_t *subjects = json_array();
    call_add_subjects(call, subjects);
    json_object_set_new(call, "decisions", call_log_decisions(log, subjects));
    json_object_set_new(call, "events", events_in_order(call, lines));
    json_object_del(call, "event_times");
    json_object_del(call, "event_kinds");
}

const char *decision_sentence(Arena *arena, const json_t *decision)
{
    static const char *const DETAILS[] = {"agent",   "tool",      "tools",  "source",
                                          "sources", "arguments", "stage",  "calls",
                                          "why",     "expires",   "outcome"};
    const json_t *subject = json_object_get(decision, "approval_id") ?: json_object_get(decision, "token_id") ?: json_object_get(decision, "call") ?: json_object_get(decision, "session");
    const char *who = json_text_at(decision, "decided_by");
    const char *sentence =
        arena_format(arena, "%s %s, by %s%suid %lld", json_text_at(decision, "action"),
                     json_string_value(subject) ?: "", who, *who ? ", " : "",
                     json_integer_value(json_object_get(decision, "uid")));
    for (size_t i = 0; i < COUNT(DETAILS); i++) {
        const char *detail = value_listed(arena, json_object_get(decision, DETAILS[i]), ", ");
        if (*detail)
            sentence = arena_format(arena, "%s; %s: %s", sentence, DETAILS[i], detail);
    }
    const char *reason = json_text_at(decision, "decision_reason");
    return *reason ? arena_format(arena, "%s; reason: %s", sentence, reason) : sentence;
}

const char *dropped_sentence(Arena *arena, const json_t *group)
{
    const char *within = json_text_at(group, "within");
    return arena_format(arena, "%s: %s, %lld times%s%s", json_text_at(group, "kind"),
                        json_text_at(group, "operation"),
                        json_integer_value(json_object_get(group, "count")),
                        *within ? " within " : "", within);
}

const char *request_outcome(Arena *arena, const json_t *request)
{
    const char *error = json_text_at(request, "error");
    const char *text =
        arena_format(arena, "%s%s%s", json_text_at(request, "outcome"), *error ? " " : "", error);
    json_int_t count = json_integer_value(json_object_get(request, "count"));
    json_int_t rows = json_integer_value(json_object_get(request, "rows"));
    const json_t *duration = json_object_get(request, "duration_ms");
    if (json_count_at(request, "status"))
        text = arena_format(arena, "%s %d", text, (int)json_count_at(request, "status"));
    if (count > 1)
        text = arena_format(arena, "%s, %lld times", text, count);
    if (rows)
        text = arena_format(arena, "%s, %lld row%s", text, rows, rows == 1 ? "" : "s");
    return duration ? arena_format(arena, "%s, %.1f ms", text, json_number_value(duration)) : text;
}
