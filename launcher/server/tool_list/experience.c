/* How each tool has fared, by the end of the journal. */
#include <math.h>

#include "audit/journal/journal.h"
#include "audit/journal/reader.h"
#include "base/clock.h"
#include "server/tool_list/ranking.h"

#define MOST_READ (16 * MIB)

typedef struct {
    json_t *places; /* of each tool's merit, from 1 */
    json_t *trials; /* the Reach IDs of a scan's calls, which say nothing of use */
    Merit *merits;
    double now_ms;
    double half_life_ms;
} Tally;

static double weight_of(const Tally *tally, const json_t *record)
{
    return exp2(-fmax(0, tally->now_ms - (double)record_ms(record, "time")) / tally->half_life_ms);
}

static bool count_call(void *context, const Line *line)
{
    Tally *tally = context;
    if (!line_holds(line, "\"type\":\"end\"") && !line_holds(line, "\"trial\":true"))
        return true;
    SCOPED_JSON json_t *record = line_record(line);
    const char *id = json_text_at(record, "reach_id");
    if (json_object_get(record, "trial"))
        json_object_set_new(tally->trials, id, json_true());
    uint64_t place = json_count_at(tally->places, json_text_at(record, "tool"));
    if (!place || !equal(json_text_at(record, "type"), "end") || json_object_get(tally->trials, id))
        return true;
    Merit *merit = &tally->merits[place - 1];
    double weight = weight_of(tally, record);
    merit->calls += weight;
    if (equal(json_text_at(record, "status"), "allowed") && !json_count_at(record, "exit_code"))
        merit->successes += weight;
    if (json_object_get(record, "bytes")) {
        merit->measured_calls += weight;
        merit->bytes += weight * (double)json_count_at(record, "bytes");
    }
    return true;
}

bool weigh_experience(Offers offers, const char *state_folder, uint64_t half_life_ms, Merit *merits,
                      Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED_JSON json_t *places = json_object();
    SCOPED_JSON json_t *trials = json_object();
    const char *folder = journal_folder(&arena, state_folder);
    for (size_t i = 0; i < offers.count; i++)
        json_object_set_new(places, offers.items[i].tool->name.text,
                            json_integer((json_int_t)i + 1));
    Tally tally = {places, trials, merits, (double)realtime_ms(), (double)half_life_ms};
    SCOPED(reader_free) Reader reader = {0};
    return (access(folder, F_OK) < 0 && errno == ENOENT) ||
           (reader_open(&reader, folder, error) &&
            reader_walk(&reader, reader_back(&reader, MOST_READ), NULL, count_call, &tally, error));
}
