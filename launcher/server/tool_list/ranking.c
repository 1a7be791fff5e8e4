#include "server/tool_list/ranking.h"

#include <math.h>
#include <sys/param.h>

#include "audit/journal/journal.h"
#include "audit/journal/reader.h"
#include "base/clock.h"
#include "server/tool_list/tool_stats.h"

#define MOST_READ (16 * MIB)
#define MIDDLING_RESPONSE (4.0 * KIB)

typedef struct {
    json_t *places; /* of each tool's stats, from 1 */
    json_t *trials; /* the Reach IDs of a scan's calls, which say nothing of use */
    ToolStats *stats;
    double now_ms;
    double half_life_ms;
} UsageCount;

static double weight_of(const UsageCount *usage, const json_t *record)
{
    return exp2(-fmax(0, usage->now_ms - (double)record_ms(record, "time")) / usage->half_life_ms);
}

static bool count_call(void *context, const Line *line)
{
    UsageCount *usage = context;
    if (!line_holds(line, "\"type\":\"end\"") && !line_holds(line, "\"trial\":true"))
        return true;
    SCOPED_JSON json_t *record = line_record(line);
    const char *id = json_text_at(record, "reach_id");
    if (json_object_get(record, "trial"))
        json_object_set_new(usage->trials, id, json_true());
    uint64_t place = json_count_at(usage->places, json_text_at(record, "tool"));
    if (!place || !equal(json_text_at(record, "type"), "end") || json_object_get(usage->trials, id))
        return true;
    ToolStats *tool = &usage->stats[place - 1];
    double weight = weight_of(usage, record);
    tool->calls += weight;
    if (equal(json_text_at(record, "status"), "allowed") && !json_count_at(record, "exit_code"))
        tool->successes += weight;
    if (json_object_get(record, "bytes")) {
        tool->measured_calls += weight;
        tool->bytes += weight * (double)json_count_at(record, "bytes");
    }
    return true;
}

/* How each tool has fared, by the end of the journal. */
static bool measure_usage(AvailableTools tools, const char *state_folder, uint64_t half_life_ms,
                          ToolStats *stats, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED_JSON json_t *places = json_object();
    SCOPED_JSON json_t *trials = json_object();
    const char *folder = journal_folder(&arena, state_folder);
    for (size_t i = 0; i < tools.count; i++)
        json_object_set_new(places, tools.items[i].tool->name.text,
                            json_integer((json_int_t)i + 1));
    UsageCount usage = {places, trials, stats, (double)realtime_ms(), (double)half_life_ms};
    SCOPED(reader_free) Reader reader = {0};
    return (access(folder, F_OK) < 0 && errno == ENOENT) ||
           (reader_open(&reader, folder, error) &&
            reader_walk(&reader, reader_back(&reader, MOST_READ), NULL, count_call, &usage, error));
}

static double share(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

/* Each tool starts as if it had one success, and one response of middling size. */
static double score_of(const SelectionRules *rules, const ToolStats *tool, const ToolStats *best)
{
    double bytes = (tool->bytes + MIDDLING_RESPONSE) / (tool->measured_calls + 1);
    const struct {
        uint64_t weight;
        double value;
    } parts[] = {
        {rules->relevance.value, share(tool->relevance, best->relevance)},
        {rules->usage.value, share(tool->calls, MAX(best->calls, 1))},
        {rules->success_rate.value, (tool->successes + 1) / (tool->calls + 1)},
        {rules->response_size.value, MIDDLING_RESPONSE / (MIDDLING_RESPONSE + bytes)},
    };
    double sum = 0;
    double weights = 0;
    for (size_t i = 0; i < COUNT(parts); i++) {
        sum += (double)parts[i].weight * parts[i].value;
        weights += (double)parts[i].weight;
    }
    return round(1000 * sum / weights) / 1000;
}

static int privilege_of(const Tool *tool)
{
    return 2 * tool->level.value + tool->side_effect.value;
}

static bool is_pinned(const SelectionRules *rules, const AvailableTool *entry)
{
    return texts_contain(rules->pin, entry->tool->name.text);
}

static int compare_tools(const void *first, const void *second, void *rules)
{
    const AvailableTool *a = first;
    const AvailableTool *b = second;
    int by_pin = is_pinned(rules, b) - is_pinned(rules, a);
    int by_score = (b->score > a->score) - (b->score < a->score);
    int by_privilege = privilege_of(a->tool) - privilege_of(b->tool);
    return by_pin ?: by_score ?: by_privilege ?: (int)(a->tool - b->tool);
}

bool rank_tools(const Manifest *manifest, const char *state_folder, const char *task,
                AvailableTools *tools, Error *error)
{
    const SelectionRules *rules = &manifest->selection;
    size_t kept = 0;
    for_each(entry, *tools)
        if (!texts_contain(rules->suppress, entry->tool->name.text))
            tools->items[kept++] = *entry;
    tools->count = kept;
    if (!kept)
        return true;
    SCOPED_MEMORY ToolStats *stats = allocate(tools->count * sizeof *stats);
    if (!measure_relevance(*tools, task, stats, error) ||
        !measure_usage(*tools, state_folder, rules->half_life.value, stats, error))
        return false;
    ToolStats best = {0};
    for (size_t i = 0; i < tools->count; i++)
        best =
            (ToolStats){MAX(best.relevance, stats[i].relevance), MAX(best.calls, stats[i].calls)};
    for (size_t i = 0; i < tools->count; i++)
        tools->items[i].score = score_of(rules, &stats[i], &best);
    qsort_r(tools->items, tools->count, sizeof *tools->items, compare_tools, (void *)rules);
    kept = 0;
    for_each(entry, *tools)
        if (is_pinned(rules, entry) || (kept < rules->max_candidates.value &&
                                        entry->score >= (double)rules->min_score.value / 1000))
            tools->items[kept++] = *entry;
    tools->count = kept;
    return true;
}
