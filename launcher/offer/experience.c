/* How each tool has fared, by the end of the journal. */
#include <math.h>
#include <time.h>

#include "audit/journal.h"
#include "audit/reader.h"
#include "base/clock.h"
#include "offer/ranking.h"

#define MOST_READ (16 * MIB)

typedef struct {
    json_t *places; /* of each tool's merit, from 1 */
    json_t *trials; /* the Reach IDs of a scan's calls, which say nothing of use */
    Merit *merits;
    double now_ms;
    double half_life_ms;
} Tally;

static bool holds(const Line *line, const char *text)
{
    return memmem(line->text, line->size, text, strlen(text));
}

static double weight_of(const Tally *tally, const json_t *record)
{
    struct tm time = {0};
    if (!strptime(json_text_at(record, "time"), "%FT%T", &time))
        return 0;
    return exp2(-fmax(0, tally->now_ms - 1000.0 * (double)timegm(&time)) / tally->half_life_ms);
}

static void count_call(void *context, const Line *line)
{
    Tally *tally = context;
    if (!holds(line, "\"type\":\"end\"") && !holds(line, "\"trial\":true"))
        return;
    SCOPED_JSON json_t *record = json_loadb(line->text, line->size, JSON_ALLOW_NUL, NULL);
    const char *id = json_text_at(record, "reach_id");
    if (json_object_get(record, "trial"))
        json_object_set_new(tally->trials, id, json_true());
    uint64_t place = row_number(tally->places, json_text_at(record, "tool"));
    if (!place || !equal(json_text_at(record, "type"), "end") || json_object_get(tally->trials, id))
        return;
    Merit *merit = &tally->merits[place - 1];
    double weight = weight_of(tally, record);
    merit->calls += weight;
    if (equal(json_text_at(record, "status"), "allowed") && !row_number(record, "exit_code"))
        merit->successes += weight;
    if (json_object_get(record, "bytes")) {
        merit->measured_calls += weight;
        merit->bytes += weight * (double)row_number(record, "bytes");
    }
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
    return (access(folder, F_OK) < 0 && errno == ENOENT) ||
           journal_read_end(folder, MOST_READ, count_call, &tally, error);
}
