#include "audit/journal/requests.h"

#include "base/clock.h"

static json_t *entry_for(const SentRequest *request, const char *outcome, uint64_t count)
{
    return json_pack("{ss so so so ss sI ss}", "operation",
                     word_name(OPERATION_WORDS, (int)request->operation), "target",
                     json_name(request->targets.items[0]), "targets", json_names(request->targets),
                     "statement", json_name(request->statement), "outcome", outcome, "count",
                     (json_int_t)count, "time", timestamp_of(request->first_ms).text);
}

json_t *request_json(const SentRequest *request)
{
    return entry_for(request, "unknown", 1);
}

static json_t *with_duration(json_t *entry, uint64_t microseconds)
{
    json_object_set_new(entry, "duration_ms", json_real((double)microseconds / 1000));
    return entry;
}

static void add_outcomes(json_t *entries, const SentRequest *request)
{
    const RequestCounts *counts = &request->counts;
    if (counts->succeeded) {
        json_t *entry = entry_for(request, "ok", counts->succeeded);
        json_object_set_new(entry, counts->status ? "status" : "rows",
                            json_integer((json_int_t)(counts->status ?: counts->rows)));
        json_array_append_new(entries, with_duration(entry, counts->succeeded_us));
    }
    if (counts->failed) {
        json_t *entry = entry_for(request, "error", counts->failed);
        json_object_set_new(entry, "error", json_name(counts->error));
        json_array_append_new(entries, with_duration(entry, counts->failed_us));
    }
    if (counts->sent > counts->succeeded + counts->failed)
        json_array_append_new(
            entries,
            entry_for(request, "unknown", counts->sent - counts->succeeded - counts->failed));
}

void requests_add_to(const SentRequests *requests, size_t most_bytes, json_t *object)
{
    if (!requests->is_guarded)
        return;
    json_t *entries = json_array();
    uint64_t unlisted = requests->unlisted;
    size_t size = 0;
    for_each(request, requests->list) {
        SCOPED_JSON json_t *own = json_array();
        add_outcomes(own, request);
        size += most_bytes == SIZE_MAX ? 0 : json_dumpb(own, NULL, 0, JSON_COMPACT);
        if (size <= most_bytes)
            json_array_extend(entries, own);
        else
            unlisted += request->counts.sent;
    }
    json_object_set_new(object, "requests", entries);
    if (unlisted)
        json_object_set_new(object, "requests_unlisted", json_integer((json_int_t)unlisted));
}

void requests_conceal(SentRequests *requests)
{
    for_each(request, requests->list)
        requests->unlisted += request->counts.sent;
    requests->list.count = 0;
}
