#include "audit/journal/prune.h"

#include "audit/journal/archive.h"
#include "audit/journal/decisions.h"

typedef struct {
    const char *folder;
    unsigned last_segment;
    Arena *arena;
    Strings kept;
} Removal;

static bool find_kept(void *context, const Line *line)
{
    Removal *removal = context;
    if (position_segment(line->position) > removal->last_segment)
        return false;
    SCOPED_JSON json_t *record = line_holds(line, "\"kept_sha256\":") ? line_record(line) : NULL;
    const char *path =
        archived_call(removal->arena, removal->folder, json_text_at(record, "reach_id"));
    if (path && json_object_get(record, "kept_sha256"))
        list_add(removal->arena, &removal->kept, path);
    return true;
}

static bool remove_file(const char *path, Error *error)
{
    return unlink(path) == 0 || errno == ENOENT ||
           fail(error, REASON_AUDIT_UNAVAILABLE, "cannot remove %s: %m; mend that, and prune again",
                path);
}

/* Oldest first, and each segment before its files, so that what a crash leaves still verifies. */
static bool remove_all(const Reader *reader, Removal *removal, Error *error)
{
    if (!reader_walk(reader, 0, NULL, find_kept, removal, error))
        return false;
    for_each(segment, reader->segments)
        if (segment->number <= removal->last_segment && !remove_file(segment->path, error))
            return false;
    for_each(path, removal->kept)
        if (!remove_file(*path, error))
            return false;
    return true;
}

/* Returns the last segment to go, or 0. */
static unsigned choose(Arena *arena, const Pruning *pruning, const Reader *reader,
                       const Verification *verification, Pruned *pruned)
{
    Timestamp limit = timestamp_of(pruning->before_ms);
    Delivery behind = delivery_furthest_behind(arena, pruning->state_folder, reader);
    unsigned last = 0;
    for_each(summary, verification->segments) {
        bool is_written_to =
            !pruning->is_dry_run && summary->segment == position_segment(reader_end(reader));
        if (is_written_to || strcmp(summary->newest.text, limit.text) >= 0)
            break;
        if (summary->head.seq > behind.seq)
            pruned->behind = behind;
        if (pruned->behind.path && !pruning->is_forced)
            break;
        last = summary->segment;
        pruned->last = summary->head;
    }
    for_each(segment, reader->segments)
        if (segment->number <= last) {
            list_add(arena, &pruned->segments,
                     arena_copy(arena, segment_name(segment->number).text));
            pruned->bytes += segment->size;
        }
    return last;
}

static bool put_on_record(Journal *journal, const Pruning *pruning, const json_t *decision,
                          const Pruned *pruned, Error *error)
{
    json_t *details =
        json_pack("{ss so sI ss sb}", "before", timestamp_of(pruning->before_ms).text, "segments",
                  json_names(pruned->segments), "last_seq", (json_int_t)pruned->last.seq,
                  "last_hash", pruned->last.hash.hex, "intact", pruned->is_intact);
    json_object_update(details, (json_t *)decision);
    SCOPED_JSON json_t *record = record_decision(pruning->caller, "prune", details);
    return journal_append(journal, record, true, error);
}

/* The newest segment is closed first, so that a quiet journal ages in parts too. */
bool journal_prune(Arena *arena, const Pruning *pruning, const json_t *decision, Pruned *pruned,
                   Error *error)
{
    SCOPED(reader_free) Reader reader = {.progress = pruning->progress};
    SCOPED(journal_close) Journal journal = {0};
    Removal removal = {journal_folder(arena, pruning->state_folder), .arena = arena};
    Verification verification;
    *pruned = (Pruned){0};
    if (!reader_open(&reader, removal.folder, error) ||
        (!pruning->is_dry_run &&
         !(journal_open(&journal, arena, pruning->state_folder, error) &&
           journal_rotate(&journal, error) && reader_open(&reader, removal.folder, error))) ||
        !journal_verify(arena, &reader, NULL, &verification, error))
        return false;
    pruned->is_intact = verification.is_intact;
    if (pruned->is_intact || pruning->is_forced)
        removal.last_segment = choose(arena, pruning, &reader, &verification, pruned);
    return !removal.last_segment || pruning->is_dry_run ||
           (put_on_record(&journal, pruning, decision, pruned, error) &&
            remove_all(&reader, &removal, error));
}
