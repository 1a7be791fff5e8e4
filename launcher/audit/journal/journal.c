#include "audit/journal/journal.h"

#include <fcntl.h>
#include <sys/file.h>

#include "audit/journal/anchor.h"
#include "audit/journal/reader.h"
#include "audit/journal/write_failure.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"

#define FULL_SEGMENT (64 * MIB)

enum {
    FLUSH_EVERY_MS = 60 * 1000,
};

const char *journal_folder(Arena *arena, const char *state_folder)
{
    return path_join(arena, state_folder, "audit");
}

static bool fail_to(const Journal *journal, const char *verb, Error *error)
{
    return fail(error, REASON_AUDIT_UNAVAILABLE, "cannot %s the journal %s: %m; %s", verb,
                journal->path, state_remedy(errno));
}

/* Only the first segment is made here, and an open one is left only for a later one. */
static bool open_newest(Journal *journal, Error *error)
{
    SegmentNumbers numbers;
    bool is_listed = segments_in(journal->arena, journal->folder, &numbers);
    unsigned newest = numbers.count ? numbers.items[numbers.count - 1] : 1;
    if (is_listed && newest <= journal->segment)
        return true;
    SegmentName name = segment_name(newest);
    int flags = O_RDWR | O_APPEND | O_NOFOLLOW | O_CLOEXEC;
    SCOPED_FD int file = !is_listed      ? -1
                         : numbers.count ? openat(journal->folder, name.text, flags)
                                         : state_open_file(journal->folder, name.text, flags);
    journal->path =
        path_join(journal->arena, journal_folder(journal->arena, journal->state_folder), name.text);
    if (file < 0)
        return fail_to(journal, "open", error);
    if (!journal->segment && !state_check_private(file, journal->path, error))
        return false;
    journal->segment = newest;
    replace_fd(&journal->file, take_fd(&file));
    return true;
}

static bool open_anchor(Journal *journal, Error *error)
{
    const char *path = arena_format(journal->arena, "%s" ANCHOR_SUFFIX,
                                    journal_folder(journal->arena, journal->state_folder));
    journal->anchor = state_open_file(AT_FDCWD, path, O_RDWR | O_NONBLOCK);
    if (journal->anchor >= 0)
        return state_check_private(journal->anchor, path, error);
    return fail(error, REASON_AUDIT_UNAVAILABLE, "cannot open %s: %m; %s", path,
                state_remedy(errno));
}

bool journal_open(Journal *journal, Arena *arena, const char *state_folder, Error *error)
{
    *journal = (Journal){arena, state_folder, .file = -1, .anchor = -1,
                         .folder = state_open_folder(arena, state_folder, "audit", error)};
    if (journal->folder >= 0 && open_newest(journal, error) && open_anchor(journal, error))
        return true;
    journal_close(journal);
    journal->path = NULL;
    return write_failure_note(state_folder, error);
}

void journal_close(Journal *journal)
{
    if (!journal->arena)
        return;
    close_fd(&journal->folder);
    close_fd(&journal->file);
    close_fd(&journal->anchor);
}

json_t *journal_record(const char *type, const char *id)
{
    return json_pack("{si ss ss ss*}", "version", JOURNAL_VERSION, "type", type, "time",
                     timestamp_of(realtime_ms()).text, "reach_id", id);
}

/* What a crash left half written stays where it is, and a `torn` record vouches for it. A `lost`
 * record keeps what the anchor shows, since that is about to move on. Returns what has to be
 * written ahead of the next record. */
static const char *repair_records(Arena *arena, const SegmentEnd *ending, Loss loss, Head *head)
{
    const char *lines = ending->is_open ? "\n" : "";
    if (*ending->torn.hex) {
        SCOPED_JSON json_t *torn = journal_record("torn", NULL);
        json_object_set_new(torn, "sha256", json_string(ending->torn.hex));
        lines = arena_format(arena, "%s%s", lines, chain_add(arena, head, torn).data);
    }
    if (loss.last.seq) {
        SCOPED_JSON json_t *lost = journal_record("lost", NULL);
        json_object_update_new(lost, loss_json(loss));
        lines = arena_format(arena, "%s%s", lines, chain_add(arena, head, lost).data);
    }
    return lines;
}

/* Another writer may have started a new segment since this one was opened. */
static bool reach_newest(Journal *journal, struct stat *status, Error *error)
{
    bool is_newest = fstat(journal->file, status) == 0 && status->st_nlink &&
                     fstatat(journal->folder, segment_name(journal->segment + 1).text,
                             &(struct stat){0}, 0) < 0 &&
                     errno == ENOENT;
    if (!is_newest && !open_newest(journal, error))
        return false;
    return ((is_newest || fstat(journal->file, status) == 0) && status->st_nlink &&
            S_ISREG(status->st_mode)) ||
           fail(error, REASON_AUDIT_UNAVAILABLE,
                "the journal %s has been removed or is no regular file; leave it in place while "
                "calls run",
                journal->path);
}

/* A segment appears with its first record, and after the last of the one before, on disk too. So
 * the chain's head is always in the newest. */
static bool start_segment(const Journal *journal, Arena *arena, Head head)
{
    SCOPED_JSON json_t *record = journal_record("segment", NULL);
    Digest identity = journal_identity(journal->path);
    json_object_set_new(record, "journal", json_string(identity.hex));
    Bytes line = chain_add(arena, &head, record);
    if (!*identity.hex || fdatasync(journal->file) < 0 ||
        !state_put_file(journal->folder, segment_name(journal->segment + 1).text, line.data,
                        line.size, true))
        return false;
    return anchor_write(journal->anchor, MARK_WRITTEN, head) &&
           anchor_write(journal->anchor, MARK_FLUSHED, head);
}

/* After a restart only what was flushed can be proved missing, and calls that only read never wait
 * for the disk. So what is there already is flushed now and then, which costs little, since the
 * kernel has written most of it. A mark that the journal falls short of moves back. */
static void renew_flushed(const Journal *journal, const AnchorMark *flushed, Head head)
{
    bool is_void = flushed->head.seq > head.seq ||
                   (flushed->head.seq == head.seq && !equal(flushed->head.hash.hex, head.hash.hex));
    if (!is_void && realtime_ms() - flushed->ms < FLUSH_EVERY_MS)
        return;
    bool is_flushed = head.seq && !journal->never_flushes && fdatasync(journal->file) == 0;
    if (is_flushed || is_void || !flushed->ms)
        anchor_write(journal->anchor, MARK_FLUSHED, is_flushed ? head : chain_start());
}

/* With no record, it only starts a new segment. */
static bool append_locked(Journal *journal, const json_t *record, Head *head, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    struct stat status;
    SegmentEnd ending;
    if (!reach_newest(journal, &status, error))
        return false;
    if (!segment_end_read(journal->file, (size_t)status.st_size, &ending))
        return fail_to(journal, "read", error);
    Anchor anchor = anchor_read(journal->anchor);
    *head = ending.head;
    const char *lines = repair_records(&arena, &ending, anchor_loss(&anchor, &ending), head);
    if (record)
        lines = arena_format(&arena, "%s%s", lines, chain_add(&arena, head, record).data);
    if (!write_all(journal->file, lines, strlen(lines)) ||
        !anchor_write(journal->anchor, MARK_WRITTEN, *head)) {
        fail_to(journal, "write", error);
        if (ftruncate(journal->file, status.st_size) < 0)
            errno = 0; /* the next writer finds a torn record, and says so */
        return false;
    }
    renew_flushed(journal, &anchor.marks[MARK_FLUSHED], ending.head);
    if (!record)
        return !head->seq || start_segment(journal, &arena, *head) ||
               fail_to(journal, "rotate", error);
    if ((uint64_t)status.st_size + strlen(lines) >= FULL_SEGMENT)
        start_segment(journal, &arena, *head); /* or else the next append tries again */
    return true;
}

static bool flush(const Journal *journal, Head head, Error *error)
{
    if (fdatasync(journal->file) < 0)
        return fail_to(journal, "flush", error);
    anchor_write(journal->anchor, MARK_FLUSHED, head);
    return true;
}

bool journal_append(Journal *journal, const json_t *record, bool syncs, Error *error)
{
    Head head;
    bool is_written = state_lock(journal->folder, journal->path, error) &&
                      append_locked(journal, record, &head, error);
    flock(journal->folder, LOCK_UN);
    return (is_written && (!syncs || flush(journal, head, error))) ||
           write_failure_note(journal->state_folder, error);
}

bool journal_rotate(Journal *journal, Error *error)
{
    return journal_append(journal, NULL, false, error);
}
