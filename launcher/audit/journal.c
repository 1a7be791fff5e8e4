#include "audit/journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "audit/distress.h"
#include "audit/reader.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"

#define FULL_SEGMENT (64 * MIB)

enum {
    TRAILER_BYTES = 192,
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
    if (!state_check_private(file, journal->path, error))
        return false;
    journal->segment = newest;
    replace_fd(&journal->file, take_fd(&file));
    return true;
}

bool journal_open(Journal *journal, Arena *arena, const char *state_folder, Error *error)
{
    *journal = (Journal){arena, state_folder, .file = -1,
                         .folder = state_open_folder(arena, state_folder, "audit", error)};
    if (journal->folder >= 0 && open_newest(journal, error))
        return true;
    close_fd(&journal->folder);
    journal->path = NULL;
    return distress_leave(state_folder, error);
}

void journal_close(Journal *journal)
{
    if (!journal->path)
        return;
    close_fd(&journal->folder);
    close_fd(&journal->file);
}

json_t *journal_record(const char *type, const char *id)
{
    return json_pack("{si ss ss ss*}", "version", JOURNAL_VERSION, "type", type, "time",
                     timestamp_of(realtime_ms()).text, "reach_id", id);
}

/* Finds the chain's head, and returns where the line of that record ends. */
static size_t find_head(const char *text, size_t size, Head *head)
{
    for (size_t end = size - (text[size - 1] == '\n'); end > 0;) {
        Trailer trailer;
        if (chain_read_trailer(text, end, &trailer)) {
            *head = trailer.head;
            return end + 1;
        }
        const char *earlier = memrchr(text, '\n', end);
        end = earlier ? (size_t)(earlier - text) : 0;
    }
    return 0;
}

/* The usual case, in which the journal ends in a whole record. */
static bool read_last_trailer(int file, size_t size, Head *head)
{
    char end[TRAILER_BYTES];
    Trailer trailer;
    if (size < sizeof end ||
        pread(file, end, sizeof end, (off_t)(size - sizeof end)) != sizeof end ||
        end[sizeof end - 1] != '\n' || !chain_read_trailer(end, sizeof end - 1, &trailer))
        return false;
    *head = trailer.head;
    return true;
}

/* What a crash left half written stays where it is, and a `torn` record vouches for it. Returns
 * what has to be written ahead of the next record, or NULL. */
static const char *read_tail(Arena *arena, int file, size_t size, Head *head)
{
    if (read_last_trailer(file, size, head))
        return "";
    char *text = size ? mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0) : NULL;
    *head = chain_start();
    if (!size || text == MAP_FAILED)
        return size ? NULL : "";
    size_t whole = find_head(text, size, head);
    size_t end = size - (text[size - 1] == '\n');
    const char *mending = end == size ? "\n" : "";
    if (whole <= end) {
        SCOPED_JSON json_t *torn = journal_record("torn", NULL);
        json_object_set_new(torn, "sha256", json_string(digest_of(text + whole, end - whole).hex));
        mending = arena_format(arena, "%s%s", mending, chain_add(arena, head, torn).data);
    }
    munmap(text, size);
    return mending;
}

/* Another writer may have started a new segment since this one was opened. */
static bool reach_newest(Journal *journal, struct stat *status, Error *error)
{
    bool is_newest =
        fstat(journal->file, status) == 0 && status->st_nlink &&
        faccessat(journal->folder, segment_name(journal->segment + 1).text, F_OK, 0) < 0;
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
    return *identity.hex && fdatasync(journal->file) == 0 &&
           state_put_file(journal->folder, segment_name(journal->segment + 1).text, line.data,
                          line.size, true);
}

/* With no record, it only starts a new segment. */
static bool append_locked(Journal *journal, const json_t *record, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    struct stat status;
    Head head;
    if (!reach_newest(journal, &status, error))
        return false;
    const char *lines = read_tail(&arena, journal->file, (size_t)status.st_size, &head);
    if (lines && record)
        lines = arena_format(&arena, "%s%s", lines, chain_add(&arena, &head, record).data);
    if (!lines || !write_all(journal->file, lines, strlen(lines))) {
        fail_to(journal, "write", error);
        if (ftruncate(journal->file, status.st_size) < 0)
            errno = 0; /* the next writer finds a torn record, and says so */
        return false;
    }
    if (!record)
        return !head.seq || start_segment(journal, &arena, head) ||
               fail_to(journal, "rotate", error);
    if ((uint64_t)status.st_size + strlen(lines) >= FULL_SEGMENT)
        start_segment(journal, &arena, head); /* or else the next append tries again */
    return true;
}

bool journal_append(Journal *journal, const json_t *record, bool syncs, Error *error)
{
    bool is_written =
        state_lock(journal->folder, journal->path, error) && append_locked(journal, record, error);
    flock(journal->folder, LOCK_UN);
    return (is_written &&
            (!syncs || fdatasync(journal->file) == 0 || fail_to(journal, "flush", error))) ||
           distress_leave(journal->state_folder, error);
}

bool journal_rotate(Journal *journal, Error *error)
{
    return journal_append(journal, NULL, false, error);
}
