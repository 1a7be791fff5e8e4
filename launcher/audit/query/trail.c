/* Keeps the index true to the journal. */
#include "audit/query/trail.h"

#include "audit/journal/running.h"
#include "audit/query/calls.h"
#include "base/path.h"

#define INDEX_FILE "calls-1.db" /* a new layout gets a new name */

enum {
    LINES_IN_A_COMMIT = 50000
};

typedef struct {
    Trail *trail;
    json_t *open_calls;
    json_t *mark;
    uint64_t lines;
    Place last_line;
} Indexing;

static void set_number(json_t *object, const char *key, uint64_t number)
{
    json_object_set_new(object, key, json_integer((json_int_t)number));
}

/* Any change but growth at the end changes this, short of an edit of equal length in a segment that
 * has grown too. Of the segment in which `end` lies, the time counts only if it ends there. */
static Digest stamp_of(Trail *trail, Place end, Place last_line, bool with_time)
{
    SCOPED(buffer_free) Buffer stamp = {0};
    for_each(segment, trail->reader.segments) {
        int64_t facts[] = {segment->number, (int64_t)segment->size, segment->changed_ns};
        if (segment->number < place_segment(end) ||
            (segment->number == place_segment(end) && with_time))
            buffer_add(&stamp, facts, sizeof facts);
    }
    Line line;
    if (reader_line(&trail->reader, last_line, &line))
        buffer_add(&stamp, line.text, line.size);
    return digest_of(buffer_text(&stamp), stamp.size);
}

static bool still_holds(Trail *trail, const json_t *mark)
{
    Place end = json_count_at(mark, "end");
    bool has_grown = reader_end(&trail->reader) > end;
    return !mark || equal(stamp_of(trail, end, json_count_at(mark, "last_line"), !has_grown).hex,
                          json_text_at(mark, has_grown ? "stamp" : "whole_stamp"));
}

static void commit(Indexing *indexing, Place end)
{
    Trail *trail = indexing->trail;
    const char *id;
    json_t *open;
    json_object_foreach(indexing->open_calls, id, open)
        index_put_call(&trail->index, json_array_get(open, 0), json_array_get(open, 1));
    json_object_clear(indexing->open_calls);
    set_number(indexing->mark, "end", end);
    set_number(indexing->mark, "last_line", indexing->last_line);
    json_object_update_new(
        indexing->mark,
        json_pack("{ss ss}", "stamp", stamp_of(trail, end, indexing->last_line, false).hex,
                  "whole_stamp", stamp_of(trail, end, indexing->last_line, true).hex));
    index_commit(&trail->index, indexing->mark);
}

static bool index_step(void *context, const Step *step)
{
    static const char *const SUBJECTS[] = {"approval_id", "token_id", "call", "session"};
    Indexing *indexing = context;
    Index *index = &indexing->trail->index;
    if (!step->record)
        set_number(indexing->mark, "unreadable", json_count_at(indexing->mark, "unreadable") + 1);
    if (loss_in(step->record).last.seq)
        set_number(indexing->mark, "losses", json_count_at(indexing->mark, "losses") + 1);
    if (json_count_at(step->record, "version") > json_count_at(indexing->mark, "version"))
        set_number(indexing->mark, "version", json_count_at(step->record, "version"));
    if (step->call && call_has_ended(step->call))
        index_put_call(index, step->call, step->places);
    if (equal(json_text_at(step->record, "type"), "decision"))
        for (size_t i = 0; i < COUNT(SUBJECTS); i++)
            if (*json_text_at(step->record, SUBJECTS[i]))
                index_put_decision(index, json_text_at(step->record, SUBJECTS[i]),
                                   step->line->place);
    indexing->last_line = step->line->place;
    if (++indexing->lines % LINES_IN_A_COMMIT == 0 ||
        json_object_size(indexing->open_calls) >= MOST_OPEN_CALLS)
        commit(indexing, step->line->place + step->line->size + step->line->is_ended);
    return !*index->failure;
}

/* False only where the journal is at fault. */
static bool catch_up(Trail *trail, const char *path, Error *error)
{
    if (*path || !trail->index.database) {
        index_close(&trail->index);
        index_open(&trail->index, path);
    }
    SCOPED_JSON json_t *mark = index_mark(&trail->index);
    if (*trail->index.failure || !still_holds(trail, mark)) {
        index_close(&trail->index);
        if (*path)
            index_remove(path);
        index_open(&trail->index, path);
        json_decref(mark);
        mark = index_mark(&trail->index);
    }
    mark = mark ?: json_object();
    SCOPED_JSON json_t *open_calls = json_object();
    Indexing indexing = {trail, open_calls, mark, .last_line = json_count_at(mark, "last_line")};
    Place end = reader_end(&trail->reader);
    if (end != json_count_at(mark, "end") && !*trail->index.failure) {
        if (!trail_replay(trail, json_count_at(mark, "end"), "indexing", open_calls, index_step,
                          &indexing, error))
            return false;
        commit(&indexing, end);
    }
    trail->unreadable = json_count_at(mark, "unreadable");
    trail->losses = json_count_at(mark, "losses");
    return json_count_at(mark, "version") <= JOURNAL_VERSION ||
           fail(error, REASON_AUDIT_UNAVAILABLE,
                "%s holds records of format %llu, and this Reach reads format %d; upgrade Reach",
                trail->folder, (unsigned long long)json_count_at(mark, "version"), JOURNAL_VERSION);
}

/* A copy is evidence, and so its index too is in the user's own state folder. */
static const char *index_folder(Trail *trail)
{
    const char *whole = path_real(&trail->arena, trail->folder);
    return trail->is_copy ? state_name_for(&trail->arena, "index/copies", whole) : "index";
}

static const char *index_path(Trail *trail)
{
    return arena_format(&trail->arena, "%s/%s/" INDEX_FILE, trail->state_folder,
                        index_folder(trail));
}

static int lock_index(Trail *trail)
{
    if (!trail->state_folder)
        error_add(&trail->index_trouble, "there is no place for an index; set $REACH_STATE_DIR");
    if (*trail->index_trouble.message)
        return -1;
    int folder = state_open_folder(&trail->arena, trail->state_folder, index_folder(trail),
                                   &trail->index_trouble);
    /* A query that is stopped must not hold up the alerts. */
    if (folder >= 0 && !state_lock(folder, arena_format(&trail->arena, "%s-wal", index_path(trail)),
                                   &trail->index_trouble))
        close_fd(&folder);
    return folder;
}

static void note_running(Trail *trail)
{
    Strings ids = running_calls(&trail->arena, path_join(&trail->arena, trail->folder, ".."));
    for_each(id, ids)
        list_add(&trail->arena, &trail->running, *id);
}

/* The journal is opened under the lock, so that the index is never ahead of it. */
bool trail_refresh(Trail *trail, Error *error)
{
    arena_free(&trail->arena);
    trail->running = (Strings){0};
    if (!reader_open(&trail->reader, trail->folder, error))
        return false;
    SCOPED_FD int lock = lock_index(trail);
    note_running(trail); /* before and after, since a call may start or end in between */
    if (!reader_open(&trail->reader, trail->folder, error))
        return false;
    note_running(trail);
    if (lock >= 0) {
        if (!catch_up(trail, index_path(trail), error))
            return false;
        if (trail_check_index(trail, &trail->index_trouble))
            return true;
    }
    return catch_up(trail, "", error) && trail_check_index(trail, error);
}

bool trail_check_index(Trail *trail, Error *error)
{
    if (!*trail->index.failure)
        return true;
    bool is_kept = !*trail->index_trouble.message;
    const char *path = is_kept ? index_path(trail) : "in $TMPDIR";
    error_set(error, REASON_AUDIT_UNAVAILABLE, 0,
              "cannot use the index %s: %s; see that there is room for it, and the next query "
              "builds it anew",
              path, trail->index.failure);
    index_close(&trail->index);
    if (is_kept)
        index_remove(path);
    return false;
}

void trail_drop_index(Trail *trail)
{
    SCOPED_FD int lock = lock_index(trail);
    if (lock >= 0)
        index_remove(index_path(trail));
}

void trail_free(Trail *trail)
{
    index_close(&trail->index);
    reader_free(&trail->reader);
    arena_free(&trail->arena);
}
