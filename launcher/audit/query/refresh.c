#include "audit/query/refresh.h"

#include <glob.h>

#include "audit/journal/running.h"
#include "audit/query/calls.h"
#include "base/path.h"
#include "state/folder.h"

#define INDEX_FILE "calls-2.db" /* a new layout, or a new choice of words, gets a new name */

enum {
    LINES_IN_A_COMMIT = 50000
};

typedef struct {
    CallLog *log;
    json_t *open_calls;
    json_t *mark;
    uint64_t lines;
    Position last_line;
} Indexing;

/* Any change but growth at the end changes this, short of an edit of equal length in a segment that
 * has grown too. Of the segment in which `end` lies, the time counts only if it ends there. */
static Digest stamp_of(CallLog *log, Position end, Position last_line, bool with_time)
{
    SCOPED(buffer_free) Buffer stamp = {0};
    for_each(segment, log->reader.segments) {
        int64_t facts[] = {segment->number, (int64_t)segment->size, segment->changed_ns};
        if (segment->number < position_segment(end) ||
            (segment->number == position_segment(end) && with_time))
            buffer_add(&stamp, facts, sizeof facts);
    }
    Line line;
    if (reader_line(&log->reader, last_line, &line))
        buffer_add(&stamp, line.text, line.size);
    return digest_of(buffer_text(&stamp), stamp.size);
}

static bool still_holds(CallLog *log, const json_t *mark)
{
    Position end = json_count_at(mark, "end");
    bool has_grown = reader_end(&log->reader) > end;
    return !mark || equal(stamp_of(log, end, json_count_at(mark, "last_line"), !has_grown).hex,
                          json_text_at(mark, has_grown ? "stamp" : "whole_stamp"));
}

static void commit(Indexing *indexing, Position end)
{
    CallLog *log = indexing->log;
    const char *id;
    json_t *open;
    json_object_foreach(indexing->open_calls, id, open)
        index_put_call(&log->index, json_array_get(open, 0), json_array_get(open, 1));
    json_object_clear(indexing->open_calls);
    json_object_update_new(
        indexing->mark, json_pack("{sI sI ss ss}", "end", (json_int_t)end, "last_line",
                                  (json_int_t)indexing->last_line, "stamp",
                                  stamp_of(log, end, indexing->last_line, false).hex, "whole_stamp",
                                  stamp_of(log, end, indexing->last_line, true).hex));
    index_commit(&log->index, indexing->mark);
}

static bool index_step(void *context, const ReplayStep *step)
{
    static const char *const SUBJECTS[] = {"approval_id", "token_id", "call", "session"};
    Indexing *indexing = context;
    Index *index = &indexing->log->index;
    if (!step->record)
        json_count_up(indexing->mark, "unreadable", 1);
    if (loss_in(step->record).last.seq)
        json_count_up(indexing->mark, "losses", 1);
    if (json_count_at(step->record, "version") > json_count_at(indexing->mark, "version"))
        json_object_set(indexing->mark, "version", json_object_get(step->record, "version"));
    if (step->call && call_has_ended(step->call))
        index_put_call(index, step->call, step->positions);
    if (equal(json_text_at(step->record, "type"), "decision"))
        for (size_t i = 0; i < COUNT(SUBJECTS); i++)
            if (*json_text_at(step->record, SUBJECTS[i]))
                index_put_decision(index, json_text_at(step->record, SUBJECTS[i]),
                                   step->line->position);
    indexing->last_line = step->line->position;
    if (++indexing->lines % LINES_IN_A_COMMIT == 0 ||
        json_object_size(indexing->open_calls) >= MOST_OPEN_CALLS)
        commit(indexing, step->line->position + step->line->size + step->line->is_ended);
    return !*index->failure;
}

/* False only where the journal is at fault. */
static bool catch_up(CallLog *log, const char *path, Error *error)
{
    if (*path || !log->index.database) {
        index_close(&log->index);
        index_open(&log->index, path);
    }
    SCOPED_JSON json_t *mark = index_mark(&log->index);
    if (*log->index.failure || !still_holds(log, mark)) {
        index_close(&log->index);
        if (*path)
            index_remove(path);
        index_open(&log->index, path);
        json_decref(mark);
        mark = index_mark(&log->index);
    }
    mark = mark ?: json_object();
    SCOPED_JSON json_t *open_calls = json_object();
    Indexing indexing = {log, open_calls, mark, .last_line = json_count_at(mark, "last_line")};
    Position end = reader_end(&log->reader);
    if (end != json_count_at(mark, "end") && !*log->index.failure) {
        if (!call_log_replay(log, json_count_at(mark, "end"), "indexing", open_calls, index_step,
                             &indexing, error))
            return false;
        commit(&indexing, end);
    }
    log->unreadable = json_count_at(mark, "unreadable");
    log->losses = json_count_at(mark, "losses");
    return json_count_at(mark, "version") <= JOURNAL_VERSION ||
           fail(error, REASON_AUDIT_UNAVAILABLE,
                "%s holds records of format %llu, and this Reach reads format %d; upgrade Reach",
                log->folder, (unsigned long long)json_count_at(mark, "version"), JOURNAL_VERSION);
}

static int lock_index(CallLog *log)
{
    if (!log->state_folder)
        error_add(&log->index_error, "there is no place for an index; set $REACH_STATE_DIR");
    if (*log->index_error.message)
        return -1;
    /* A copy is evidence, and so its index too is in the user's own state folder. */
    Arena *arena = &log->arena;
    const char *name = log->is_copy
                           ? state_name_for(arena, "index/copies", path_real(arena, log->folder))
                           : "index";
    log->index_path = arena_format(arena, "%s/%s/" INDEX_FILE, log->state_folder, name);
    int folder = state_open_folder(arena, log->state_folder, name, &log->index_error);
    /* A query that is stopped must not hold up the alerts. */
    if (folder >= 0 &&
        !state_lock(folder, arena_format(arena, "%s-wal", log->index_path), &log->index_error))
        close_fd(&folder);
    return folder;
}

static void note_running(CallLog *log)
{
    Strings ids = running_calls(&log->arena, path_join(&log->arena, log->folder, ".."));
    for_each(id, ids)
        list_add(&log->arena, &log->running, *id);
}

/* The journal is opened under the lock, so that the index is never ahead of it. */
bool call_log_refresh(CallLog *log, Error *error)
{
    arena_free(&log->arena);
    log->running = (Strings){0};
    log->index_path = NULL;
    if (!reader_open(&log->reader, log->folder, error))
        return false;
    SCOPED_FD int lock = lock_index(log);
    note_running(log); /* before and after, since a call may start or end in between */
    if (!reader_open(&log->reader, log->folder, error))
        return false;
    note_running(log);
    if (lock >= 0) {
        if (!catch_up(log, log->index_path, error))
            return false;
        if (call_log_check_index(log, &log->index_error))
            return true;
    }
    return catch_up(log, "", error) && call_log_check_index(log, error);
}

/* Those of other layouts go too, since they hold the same calls' words. */
void call_log_drop_index(CallLog *log)
{
    SCOPED_FD int lock = lock_index(log);
    SCOPED(globfree) glob_t found = {0};
    if (lock >= 0)
        glob(arena_format(&log->arena, "%s/calls-*.db*", fd_path(lock).text), 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        unlink(found.gl_pathv[i]);
}
