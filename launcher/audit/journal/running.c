#include "audit/journal/running.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#define FOLDER "running"
#define REACH_ID "????????[-]????[-]7???[-]????[-]????????????"
/* Making and removing a file costs more than all else here, so one stays for the call that finds it
 * free. The others are named after their calls. */
#define STANDING_MARKER "first"

enum {
    LONGEST_MARKER = 64 * 1024,
    CLAIM_TRIES = 8,
};

/* A marker holds the strings of CallResources, each ended by a NUL. The first is empty where it
 * marks no call. */
static CallResources read_note(Arena *arena, int file)
{
    Bytes content = {"", 0};
    read_to_end(arena, file, LONGEST_MARKER, &content);
    const char *texts[4];
    for (size_t i = 0, at = 0; i < COUNT(texts); i++) {
        texts[i] = at < content.size ? content.data + at : "";
        at += strlen(texts[i]) + 1;
    }
    return (CallResources){texts[0], texts[1], texts[2], texts[3]};
}

static bool clear_note(int folder, const char *name, int file)
{
    return equal(name, STANDING_MARKER) ? pwrite(file, "", 1, 0) == 1
                                        : unlinkat(folder, name, 0) == 0;
}

static bool clear_up_after(Journal *journal, CallResources left, Cleaner cleaner)
{
    SCOPED_JSON json_t *record = journal_record("unfinished", left.id);
    json_object_set_new(record, "tool", json_name(left.tool));
    return is_reach_id(left.id) && cleaner.clear_away(cleaner.context, left, record) &&
           (!*left.tool || journal_append(journal, record, false, &(Error){0}));
}

/* Returns the marker, locked and with nothing left to clear up; or -1. */
static int claim(Journal *journal, int folder, const char *name, int flags, Cleaner cleaner)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED_FD int file = openat(folder, name, flags | O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                                S_IRUSR | S_IWUSR);
    struct stat status;
    if (file < 0 || flock(file, LOCK_EX | LOCK_NB) < 0 || fstat(file, &status) < 0 ||
        !status.st_nlink)
        return -1;
    CallResources left = read_note(&arena, file);
    if (*left.id && !(clear_up_after(journal, left, cleaner) && pwrite(file, "", 1, 0) == 1))
        return -1;
    return take_fd(&file);
}

static void sweep(Journal *journal, const Marker *own, Cleaner cleaner)
{
    SCOPED_FOLDER DIR *folder = open_folder(own->folder, ".");
    for (const struct dirent *entry; folder && (entry = next_entry(folder));) {
        if (equal(entry->d_name, own->name) || fnmatch(REACH_ID ".[1-9]", entry->d_name, 0) != 0)
            continue;
        SCOPED_FD int file = claim(journal, own->folder, entry->d_name, 0, cleaner);
        if (file >= 0)
            clear_note(own->folder, entry->d_name, file);
    }
}

bool marker_take(Marker *marker, Arena *arena, Journal *journal, const char *state_folder,
                 const char *id, Cleaner cleaner, Error *error)
{
    SCOPED_FD int folder = state_open_folder(arena, state_folder, FOLDER, error);
    if (folder < 0)
        return false;
    /* A sweep can take a new marker away before its maker has locked it. */
    for (int tries = 0; tries < CLAIM_TRIES; tries++) {
        const char *name = tries ? arena_format(arena, "%s.%d", id, tries) : STANDING_MARKER;
        int file = claim(journal, folder, name, O_CREAT, cleaner);
        if (file >= 0) {
            *marker = (Marker){id, name, take_fd(&folder), file};
            sweep(journal, marker, cleaner);
            return true;
        }
    }
    return fail(error, REASON_AUDIT_UNAVAILABLE,
                "cannot mark the call in %s/" FOLDER ": %m; make room there and make it writable, "
                "or point $REACH_STATE_DIR at another folder",
                state_folder);
}

bool marker_note(const Marker *marker, CallResources resources, Error *error)
{
    const char *texts[] = {resources.id, resources.tool, resources.cgroup ?: "",
                           resources.private_folder ?: ""};
    struct iovec parts[COUNT(texts)];
    size_t size = 0;
    for (size_t i = 0; i < COUNT(texts); i++) {
        parts[i] = (struct iovec){(void *)texts[i], strlen(texts[i]) + 1};
        size += parts[i].iov_len;
    }
    errno = ENOSPC; /* for a short write */
    return pwritev(marker->file, parts, COUNT(parts), 0) == (ssize_t)size ||
           fail(error, REASON_AUDIT_UNAVAILABLE,
                "cannot write in the state folder: %m; free some space there, or point "
                "$REACH_STATE_DIR at another folder");
}

void marker_release(Marker *marker, bool is_done)
{
    if (!marker->id)
        return;
    if (is_done)
        clear_note(marker->folder, marker->name, marker->file);
    close_fd(&marker->file);
    close_fd(&marker->folder);
    marker->id = NULL;
}

Strings running_calls(Arena *arena, const char *state_folder)
{
    Strings ids = {0};
    SCOPED_FOLDER DIR *folder = open_folder(AT_FDCWD, path_join(arena, state_folder, FOLDER));
    for (const struct dirent *entry; folder && (entry = next_entry(folder));) {
        SCOPED_FD int file =
            openat(dirfd(folder), entry->d_name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (file >= 0 && flock(file, LOCK_SH | LOCK_NB) < 0)
            list_add(arena, &ids, read_note(arena, file).id);
    }
    return ids;
}
