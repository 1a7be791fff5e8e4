#include "server/tool_list/ranking.h"

#include "server/tool_list/tool_stats.h"

#include <math.h>
#include <sys/param.h>

#define MIDDLING_RESPONSE (4.0 * KIB)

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

static int compare_offers(const void *first, const void *second, void *rules)
{
    const AvailableTool *a = first;
    const AvailableTool *b = second;
    return is_pinned(rules, b) - is_pinned(rules, a) ?: (b->score > a->score) - (b->score < a->score) ?: privilege_of(a->tool) - privilege_of(b->tool) ?: (int)(a->tool - b->tool);
}

static void keep_offers(AvailableTools *tools, const SelectionRules *rules,
                        bool (*stays)(const SelectionRules *, const AvailableTool *, size_t))
{
    size_t count = 0;
    for_each(entry, *tools)
        if (stays(rules, entry, count))
            tools->items[count++] = *entry;
    tools->count = count;
}

static bool is_not_suppressed(const SelectionRules *rules, const AvailableTool *entry, size_t place)
{
    (void)place;
    return !texts_contain(rules->suppress, entry->tool->name.text);
}

static bool is_candidate(const SelectionRules *rules, const AvailableTool *entry, size_t place)
{
    return is_pinned(rules, entry) || (place < rules->max_candidates.value &&
                                       entry->score >= (double)rules->min_score.value / 1000);
}

bool rank_tools(const Manifest *manifest, const char *state_folder, const char *task,
                AvailableTools *tools, Error *error)
{
    const SelectionRules *rules = &manifest->selection;
    keep_offers(tools, rules, is_not_suppressed);
    if (!tools->count)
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
    qsort_r(tools->items, tools->count, sizeof *tools->items, compare_offers, (void *)rules);
    keep_offers(tools, rules, is_candidate);
    return true;
}
