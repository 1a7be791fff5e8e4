#include "audit/query/calls.h"

#include <inttypes.h>

#include "audit/journal/events.h"
#include "audit/journal/match.h"
#include "base/text.h"

static bool is_of_type(const json_t *record, const char *type)
{
    return equal(json_text_at(record, "type"), type);
}

bool record_opens_call(const json_t *record)
{
    return is_of_type(record, "start") || is_of_type(record, "refusal") ||
           is_of_type(record, "repeat") || is_of_type(record, "builtin");
}

static void append_under(json_t *object, const char *key, json_t *item)
{
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new(object, key, json_array());
    json_array_append(json_object_get(object, key), item);
}

/* An `end` record replaces these with the final counts, the kernel's events in the same order. */
static void add_event(json_t *call, const json_t *record)
{
    if (equal(json_text_at(record, "kind"), "request"))
        return append_under(call, "requests", json_object_get(record, "event"));
    json_t *times = json_part(call, "event_times", json_object);
    for (EventKind kind = 0; kind < EVENT_KINDS; kind++) {
        if (!equal(json_text_at(record, "kind"), EVENT_NAMES[kind]))
            continue;
        append_under(call, EVENT_LISTS[kind], json_object_get(record, "event"));
        append_under(times, EVENT_LISTS[kind], json_object_get(record, "time"));
        append_under(call, "event_kinds", json_object_get(record, "kind"));
    }
}

static void merge(json_t *call, json_t *record)
{
    static const char *const OF_THE_RECORD[] = {"version", "type", "seq", "prev", "hash"};
    SCOPED_JSON json_t *began = json_incref(json_object_get(call, "time"));
    json_object_update(call, record);
    json_object_set(call, "time", began);
    if (is_of_type(record, "end"))
        json_object_set(call, "ended", json_object_get(record, "time"));
    for (size_t i = 0; i < COUNT(OF_THE_RECORD); i++)
        json_object_del(call, OF_THE_RECORD[i]);
}

void call_add_record(json_t *call, json_t *record)
{
    if (!json_object_size(call)) {
        json_object_set(call, "reach_id", json_object_get(record, "reach_id"));
        json_object_set(call, "time", json_object_get(record, "time"));
    }
    if (is_of_type(record, "event"))
        add_event(call, record);
    else
        merge(call, record);
    if (call_has_failed(record))
        json_object_set_new(call, "failed", json_true());
    if (is_of_type(record, "unfinished"))
        call_mark_unended(call, false);
}

bool call_has_ended(const json_t *call)
{
    return json_object_get(call, "status");
}

void call_mark_unended(json_t *call, bool runs)
{
    if (call_has_ended(call))
        return;
    for (EventKind kind = 0; kind < EVENT_KINDS; kind++)
        json_part(call, EVENT_LISTS[kind], json_array);
    json_object_set_new(call, "status", json_string(runs ? "running" : "unfinished"));
    json_object_set_new(call, "reason", runs ? json_null() : json_string("outcome_unknown"));
}

bool call_is(const json_t *call, const char *status)
{
    return equal(json_text_at(call, "status"), status);
}

static const char *failure_of(Arena *arena, const json_t *call)
{
    const char *reason = json_text_at(call, "reason");
    const char *key = json_count_at(call, "signal") ? "signal" : "exit_code";
    return arena_format(arena, "%s%s%s %" PRIu64, equal(reason, "ok") ? "" : reason,
                        equal(reason, "ok") ? "" : ", ", equal(key, "signal") ? key : "exit",
                        json_count_at(call, key));
}

json_t *call_for_display(const json_t *call)
{
    SCOPED(arena_free) Arena arena = {0};
    json_t *shown = json_copy((json_t *)call);
    if (call_has_failed(call))
        json_object_update_new(shown, json_pack("{ss ss}", "status", STATUS_FAILED, "reason",
                                                failure_of(&arena, call)));
    return shown;
}
