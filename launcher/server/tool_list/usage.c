/* How each tool has fared, by the end of the journal. */
#include <math.h>

#include "audit/journal/journal.h"
#include "audit/journal/reader.h"
#include "base/clock.h"
#include "server/tool_list/tool_stats.h"

#define MOST_READ (16 * MIB)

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

bool measure_usage(AvailableTools tools, const char *state_folder, uint64_t half_life_ms,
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
