#include "audit/journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "audit/chain.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"

#define SEGMENT "00000001.jsonl"

enum {
    TRAILER_BYTES = 192,
};

const char *journal_folder(Arena *arena, const char *state_folder)
{
    return path_join(arena, state_folder, "audit");
}

bool journal_open(Journal *journal, Arena *arena, const char *state_folder, Error *error)
{
    SCOPED_FD int folder = state_open_folder(arena, state_folder, "audit", error);
    if (folder < 0)
        return false;
    const char *path = path_join(arena, journal_folder(arena, state_folder), SEGMENT);
    SCOPED_FD int file = state_open_file(folder, SEGMENT, O_RDWR | O_APPEND);
    if (file < 0)
        return fail(error, REASON_AUDIT_UNAVAILABLE, "cannot open the journal %s: %m; %s", path,
                    state_remedy(errno));
    if (!state_check_private(file, path, error))
        return false;
    *journal = (Journal){path, take_fd(&folder), take_fd(&file)};
    return true;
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

static bool append_locked(const Journal *journal, const json_t *record, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    struct stat status;
    Head head;
    if (fstat(journal->file, &status) < 0 || !status.st_nlink || !S_ISREG(status.st_mode))
        return fail(error, REASON_AUDIT_UNAVAILABLE,
                    "the journal %s has been removed or is no regular file; leave it in place "
                    "while calls run",
                    journal->path);
    const char *mending = read_tail(&arena, journal->file, (size_t)status.st_size, &head);
    const char *lines =
        mending ? arena_format(&arena, "%s%s", mending, chain_add(&arena, &head, record).data)
                : NULL;
    if (lines && write_all(journal->file, lines, strlen(lines)))
        return true;
    error_set(error, REASON_AUDIT_UNAVAILABLE, 0, "cannot write the journal %s: %m; %s",
              journal->path, state_remedy(errno));
    if (ftruncate(journal->file, status.st_size) < 0)
        errno = 0; /* the next writer finds a torn record, and says so */
    return false;
}

bool journal_append(Journal *journal, const json_t *record, bool syncs, Error *error)
{
    if (!state_lock(journal->folder, journal->path, error))
        return false;
    bool is_written = append_locked(journal, record, error);
    flock(journal->folder, LOCK_UN);
    return is_written &&
           (!syncs || fdatasync(journal->file) == 0 ||
            fail(error, REASON_AUDIT_UNAVAILABLE, "cannot flush the journal %s: %m; %s",
                 journal->path, state_remedy(errno)));
}
