/* Reads calls out of the journal: those that the index points to, or all in their order. */
#include "audit/query/calls.h"
#include "audit/query/trail.h"

static json_t *record_at(Trail *trail, const json_t *place)
{
    Line line;
    return reader_line(&trail->reader, (Place)json_integer_value(place), &line) ? line_record(&line)
                                                                                : NULL;
}

/* As far as the record before `end`. It is empty where none of its records is there. */
static json_t *call_at(Trail *trail, json_t *places, Place end)
{
    json_t *call = json_object();
    while ((Place)json_integer_value(json_array_get(places, json_array_size(places) - 1)) >= end)
        json_array_remove(places, json_array_size(places) - 1);
    for (size_t i = 0; i < json_array_size(places); i++) {
        SCOPED_JSON json_t *record = record_at(trail, json_array_get(places, i));
        if (record)
            call_absorb(call, record);
    }
    return call;
}

typedef struct {
    Trail *trail;
    const Filter *filter;
    CallVisitor *visit;
    void *context;
    json_t *newest; /* the places of those found so far, where they come in reverse */
} Selection;

static bool offer(void *context, json_t *places)
{
    Selection *selection = context;
    SCOPED_JSON json_t *call = call_at(selection->trail, places, UINT64_MAX);
    const char *id = json_text_at(call, "reach_id");
    call_conclude(call, strings_contain(selection->trail->running, id));
    if (!*id || !filter_passes(selection->filter, call))
        return true;
    if (!selection->newest)
        return selection->visit(selection->context, call);
    json_array_append(selection->newest, places);
    return json_array_size(selection->newest) < selection->filter->newest;
}

bool trail_select(Trail *trail, const Filter *filter, CallVisitor *visit, void *context,
                  Error *error)
{
    SCOPED_JSON json_t *newest = filter->newest ? json_array() : NULL;
    Selection selection = {trail, filter, visit, context, newest};
    index_search(&trail->index, filter, offer, &selection);
    selection.newest = NULL;
    for (size_t i = json_array_size(newest);
         i > 0 && offer(&selection, json_array_get(newest, i - 1));)
        i--;
    return trail_check_index(trail, error);
}

void trail_decisions(Trail *trail, const char *subject, json_t *records)
{
    SCOPED_JSON json_t *places = *subject ? index_decisions(&trail->index, subject) : NULL;
    for (size_t i = 0; i < json_array_size(places); i++) {
        char key[24];
        snprintf(key, sizeof key, "%020lld", json_integer_value(json_array_get(places, i)));
        if (!json_object_get(records, key))
            json_object_set_new(records, key, record_at(trail, json_array_get(places, i)));
    }
}

typedef struct {
    Trail *trail;
    json_t *open_calls;
    bool forgets;
    StepVisitor *visit;
    void *context;
} Replay;

/* Returns [call, places], which the caller frees. */
static json_t *call_so_far(Replay *replay, const char *id, const Step *step)
{
    json_t *known = json_incref(json_object_get(replay->open_calls, id));
    if (known || record_opens_call(step->record))
        return known ?: json_pack("[{} []]");
    json_t *places = index_call(&replay->trail->index, id);
    return json_pack("[o o]", call_at(replay->trail, places, step->line->place), places);
}

static bool replay_line(void *context, const Line *line)
{
    Replay *replay = context;
    SCOPED_JSON json_t *record = line_record(line);
    Step step = {line, record};
    const char *id = json_text_at(record, "reach_id");
    SCOPED_JSON json_t *open = *id ? call_so_far(replay, id, &step) : NULL;
    if (open && !call_has_ended(json_array_get(open, 0))) {
        step.call = json_array_get(open, 0);
        step.places = json_array_get(open, 1);
        call_absorb(step.call, record);
        json_array_append_new(step.places, json_integer((json_int_t)line->place));
        if (replay->forgets && json_object_size(replay->open_calls) >= MOST_OPEN_CALLS)
            json_object_clear(replay->open_calls);
        if (call_has_ended(step.call))
            json_object_del(replay->open_calls, id);
        else
            json_object_set(replay->open_calls, id, open);
    }
    return !*replay->trail->index.failure && replay->visit(replay->context, &step);
}

bool trail_replay(Trail *trail, Place from, const char *work, json_t *open_calls,
                  StepVisitor *visit, void *context, Error *error)
{
    SCOPED_JSON json_t *own = open_calls ? NULL : json_object();
    Replay replay = {trail, open_calls ?: own, !open_calls, visit, context};
    return reader_walk(&trail->reader, from, work, replay_line, &replay, error) &&
           (open_calls || trail_check_index(trail, error));
}
