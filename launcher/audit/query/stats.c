#include "audit/query/stats.h"

#include <math.h>
#include <sys/param.h>

#include "audit/journal/match.h"
#include "audit/query/calls.h"

enum {
    MOST_TALLIED = 20000 /* in one ranking, past which the rarest are forgotten */
};

typedef enum {
    RANKING_RULES,
    RANKING_TARGETS,
    RANKING_FIELDS,
    RANKING_COUNT,
} Ranking;

static const char *const RANKINGS[] = {"refusing_rules", "refused_targets", "removed_fields"};

struct Group {
    json_t *counts;                 /* with the group's own fields */
    Buffer latencies;               /* of floats */
    json_t *tallies[RANKING_COUNT]; /* each entry under its own text, with `calls` */
};

static json_int_t calls_of(const json_t *entry)
{
    return json_integer_value(json_object_get(entry, "calls"));
}

static void forget_rarest(json_t *tally)
{
    const char *key;
    json_t *entry;
    void *next;
    for (json_int_t most = 1; json_object_size(tally) > MOST_TALLIED / 2; most *= 2)
        json_object_foreach_safe(tally, next, key, entry) if (calls_of(entry) <= most)
            json_object_del(tally, key);
}

/* Takes the entry. `seen` keeps one call from counting twice. */
static void tally_once(json_t *tally, json_t *entry, json_t *seen)
{
    SCOPED_JSON json_t *owned = entry;
    SCOPED_MEMORY char *key = json_line(entry);
    if (json_object_get(seen, key))
        return;
    json_object_set_new(seen, key, json_null());
    if (json_object_size(tally) >= MOST_TALLIED)
        forget_rarest(tally);
    if (!json_object_get(tally, key))
        json_object_set(tally, key, entry);
    json_count_up(json_object_get(tally, key), "calls", 1);
}

static Group *group_of(Stats *stats, const json_t *call)
{
    SCOPED_JSON json_t *fields = condition_group(&(CallRule){.by = stats->by}, call);
    SCOPED_MEMORY char *key = json_line(fields);
    stats->places = stats->places ?: json_object();
    if (!json_object_get(stats->places, key)) {
        list_add(
            &stats->arena, &stats->groups,
            (Group){json_incref(fields), .tallies = {json_object(), json_object(), json_object()}});
        json_object_set_new(stats->places, key, json_integer((json_int_t)stats->groups.count));
    }
    return &stats->groups.items[json_integer_value(json_object_get(stats->places, key)) - 1];
}

bool stats_add(void *stats, json_t *call)
{
    Group *group = group_of(stats, call);
    bool is_refused = call_is(call, "denied") || call_is(call, "violation");
    json_count_up(group->counts, "calls", 1);
    json_count_up(group->counts, "refusals", is_refused);
    json_count_up(group->counts, "denied", call_is(call, "denied"));
    json_count_up(group->counts, "violations", call_is(call, "violation"));
    json_count_up(group->counts, "pending", call_is(call, "pending_approval"));
    json_count_up(group->counts, "errors", call_is(call, "error") || call_is(call, "unfinished"));
    json_count_up(group->counts, "failures", call_has_failed(call));
    float latency = (float)json_number_value(json_object_get(call, "latency_ms"));
    if (json_flag_at(call, "executed"))
        buffer_add(&group->latencies, &latency, sizeof latency);

    SCOPED_JSON json_t *seen = json_object();
    size_t index;
    json_t *item;
    if (is_refused)
        tally_once(group->tallies[RANKING_RULES],
                   json_pack("{sO? sO?}", "reason", json_object_get(call, "reason"), "rule",
                             json_object_get(call, "rule")),
                   seen);
    json_array_foreach(json_object_get(call, "violations"), index, item)
        tally_once(group->tallies[RANKING_TARGETS],
                   json_pack("{sO? sO?}", "operation", json_object_get(item, "operation"), "target",
                             json_object_get(item, "target")),
                   seen);
    json_array_foreach(json_object_get(call, "fields_removed"), index, item)
        tally_once(group->tallies[RANKING_FIELDS], json_pack("{sO}", "field", item), seen);
    return true;
}

static int by_size(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* By nearest rank, so that each is a time which some call took. */
static json_t *percentiles(Buffer *latencies)
{
    static const struct {
        const char *key;
        size_t percent;
    } RANKS[] = {{"p50", 50}, {"p95", 95}, {"p99", 99}, {"max", 100}};
    float *sorted = (float *)(void *)latencies->data;
    size_t total = latencies->size / sizeof *sorted;
    if (!total)
        return json_null();
    qsort(sorted, total, sizeof *sorted, by_size);
    json_t *object = json_object();
    for (size_t i = 0; i < COUNT(RANKS); i++)
        json_object_set_new(
            object, RANKS[i].key,
            json_real(round(sorted[(total * RANKS[i].percent + 99) / 100 - 1] * 1000.0) / 1000));
    return object;
}

typedef struct {
    json_t *entry;
    size_t arrival;
} Ranked;

static int busiest_first(const void *a, const void *b)
{
    const Ranked *one = a, *other = b;
    json_int_t lead = calls_of(other->entry) - calls_of(one->entry);
    return lead ? (lead > 0) - (lead < 0)
                : (one->arrival > other->arrival) - (one->arrival < other->arrival);
}

/* The values of an object. */
static json_t *ranked(json_t *entries, size_t top)
{
    SCOPED(arena_free) Arena arena = {0};
    LIST(Ranked) all = {0};
    const char *key;
    json_t *entry;
    json_object_foreach(entries, key, entry)
        list_add(&arena, &all, (Ranked){entry, all.count});
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, busiest_first);
    json_t *list = json_array();
    for (size_t i = 0; i < MIN(top, all.count); i++)
        json_array_append(list, all.items[i].entry);
    return list;
}

json_t *stats_json(Stats *stats, size_t top)
{
    SCOPED_JSON json_t *rows = json_object();
    const char *key;
    json_t *place;
    json_object_foreach(stats->places, key, place) {
        Group *group = &stats->groups.items[json_integer_value(place) - 1];
        json_object_set_new(group->counts, "latency_ms", percentiles(&group->latencies));
        for (Ranking ranking = 0; ranking < RANKING_COUNT; ranking++)
            json_object_set_new(group->counts, RANKINGS[ranking],
                                ranked(group->tallies[ranking], top));
        json_object_set(rows, key, group->counts);
    }
    return ranked(rows, SIZE_MAX);
}

void stats_free(Stats *stats)
{
    for_each(group, stats->groups) {
        json_decref(group->counts);
        buffer_free(&group->latencies);
        for (Ranking ranking = 0; ranking < RANKING_COUNT; ranking++)
            json_decref(group->tallies[ranking]);
    }
    json_decref(stats->places);
    arena_free(&stats->arena);
}
