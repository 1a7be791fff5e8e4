#include "audit/query/call_log.h"

#include "audit/query/calls.h"

void call_log_free(CallLog *log)
{
    index_close(&log->index);
    reader_free(&log->reader);
    json_decref(log->manifests);
    arena_free(&log->arena);
}

bool call_log_check_index(CallLog *log, Error *error)
{
    if (!*log->index.failure)
        return true;
    const char *path = *log->index_error.message ? NULL : log->index_path;
    error_set(error, REASON_AUDIT_UNAVAILABLE, 0,
              "cannot use the index %s: %s; see that there is room for it, and the next query "
              "builds it anew",
              path ?: "in $TMPDIR", log->index.failure);
    index_close(&log->index);
    if (path)
        index_remove(path);
    return false;
}

static json_t *record_at(CallLog *log, const json_t *position)
{
    Line line;
    return reader_line(&log->reader, (Position)json_integer_value(position), &line)
               ? line_record(&line)
               : NULL;
}

/* As far as the record before `end`. It is empty where none of its records is there. */
static json_t *call_at(CallLog *log, json_t *positions, Position end)
{
    json_t *call = json_object();
    while ((Position)json_integer_value(
               json_array_get(positions, json_array_size(positions) - 1)) >= end)
        json_array_remove(positions, json_array_size(positions) - 1);
    for (size_t i = 0; i < json_array_size(positions); i++) {
        SCOPED_JSON json_t *record = record_at(log, json_array_get(positions, i));
        if (record)
            call_add_record(call, record);
    }
    return call;
}

typedef struct {
    CallLog *log;
    const Filter *filter;
    CallVisitor *visit;
    void *context;
    json_t *newest; /* the positions of those found so far, where they come in reverse */
} Selection;

static bool visit_if_passes(void *context, json_t *positions)
{
    Selection *selection = context;
    SCOPED_JSON json_t *call = call_at(selection->log, positions, UINT64_MAX);
    const char *id = json_text_at(call, "reach_id");
    call_mark_unended(call, strings_contain(selection->log->running, id));
    if (!*id || !filter_passes(selection->filter, call))
        return true;
    selection->log->has_matched = true;
    if (!selection->newest)
        return selection->visit(selection->context, call);
    json_array_append(selection->newest, positions);
    return json_array_size(selection->newest) < selection->filter->newest;
}

bool call_log_select(CallLog *log, const Filter *filter, CallVisitor *visit, void *context,
                     Error *error)
{
    SCOPED_JSON json_t *newest = filter->newest ? json_array() : NULL;
    Selection selection = {log, filter, visit, context, newest};
    index_search(&log->index, filter, visit_if_passes, &selection);
    selection.newest = NULL;
    for (size_t i = json_array_size(newest);
         i > 0 && visit_if_passes(&selection, json_array_get(newest, i - 1));)
        i--;
    return call_log_check_index(log, error);
}

json_t *call_log_decisions(CallLog *log, const json_t *subjects)
{
    static const char *const OF_THE_RECORD[] = {"version", "type", "prev", "hash"};
    SCOPED_JSON json_t *positions = index_decisions(&log->index, subjects);
    json_t *records = json_array();
    for (size_t i = 0; i < json_array_size(positions); i++) {
        json_t *record = record_at(log, json_array_get(positions, i));
        for (size_t key = 0; key < COUNT(OF_THE_RECORD); key++)
            json_object_del(record, OF_THE_RECORD[key]);
        json_array_append_new(records, record);
    }
    return records;
}

typedef struct {
    CallLog *log;
    json_t *open_calls;
    bool forgets;
    StepVisitor *visit;
    void *context;
} Replay;

/* Returns [call, positions], which the caller frees. */
static json_t *call_so_far(Replay *replay, const char *id, const ReplayStep *step)
{
    json_t *known = json_incref(json_object_get(replay->open_calls, id));
    if (known || record_opens_call(step->record))
        return known ?: json_pack("[{} []]");
    json_t *positions = index_call(&replay->log->index, id);
    return json_pack("[o o]", call_at(replay->log, positions, step->line->position), positions);
}

static bool replay_line(void *context, const Line *line)
{
    Replay *replay = context;
    SCOPED_JSON json_t *record = line_record(line);
    ReplayStep step = {line, record};
    const char *id = json_text_at(record, "reach_id");
    SCOPED_JSON json_t *open = *id ? call_so_far(replay, id, &step) : NULL;
    if (open && !call_has_ended(json_array_get(open, 0))) {
        step.call = json_array_get(open, 0);
        step.positions = json_array_get(open, 1);
        call_add_record(step.call, record);
        json_array_append_new(step.positions, json_integer((json_int_t)line->position));
        if (replay->forgets && json_object_size(replay->open_calls) >= MOST_OPEN_CALLS)
            json_object_clear(replay->open_calls);
        if (call_has_ended(step.call))
            json_object_del(replay->open_calls, id);
        else
            json_object_set(replay->open_calls, id, open);
    }
    return !*replay->log->index.failure && replay->visit(replay->context, &step);
}

bool call_log_replay(CallLog *log, Position from, const char *work, json_t *open_calls,
                     StepVisitor *visit, void *context, Error *error)
{
    SCOPED_JSON json_t *own = open_calls ? NULL : json_object();
    Replay replay = {log, open_calls ?: own, !open_calls, visit, context};
    return reader_walk(&log->reader, from, work, replay_line, &replay, error) &&
           (open_calls || call_log_check_index(log, error));
}
