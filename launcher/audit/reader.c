#include "audit/reader.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/path.h"
#include "base/text.h"

enum {
    LOCK_TRIES = 1000,
    LOCK_PAUSE_US = 1000,
};

static int is_segment(const struct dirent *entry)
{
    return ends_with(entry->d_name, ".jsonl");
}

/* Between two appends, so that a record that is being written does not look torn. */
static bool settled_status(int folder, int file, struct stat *status)
{
    for (int tries = 0;
         tries < LOCK_TRIES && flock(folder, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
         tries++)
        usleep(LOCK_PAUSE_US);
    bool is_known = fstat(file, status) == 0;
    flock(folder, LOCK_UN);
    return is_known;
}

/* `skipped` is how much is still to be passed over. */
static bool read_segment(int folder, const char *path, uint64_t *skipped, LineVisitor *visit,
                         void *context)
{
    SCOPED_FD int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (file < 0 || !settled_status(folder, file, &status))
        return false;
    size_t size = (size_t)status.st_size;
    char *text = size ? mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0) : NULL;
    if (!size || text == MAP_FAILED)
        return !size;
    size_t start = MIN(*skipped, size);
    *skipped -= start;
    while (start && start < size && text[start - 1] != '\n')
        start++;
    for (Line line = {path, 1, text + start}; line.text < text + size;
         line.text += line.size + 1, line.number++) {
        const char *end = memchr(line.text, '\n', (size_t)(text + size - line.text));
        line.size = (size_t)((end ?: text + size) - line.text);
        visit(context, &line);
    }
    munmap(text, size);
    return true;
}

static uint64_t size_of(int folder, struct dirent **entries, int count)
{
    uint64_t size = 0;
    struct stat status;
    for (int i = 0; i < count; i++)
        size += fstatat(folder, entries[i]->d_name, &status, 0) == 0 ? (uint64_t)status.st_size : 0;
    return size;
}

bool journal_read(const char *folder, LineVisitor *visit, void *context, Error *error)
{
    return journal_read_end(folder, UINT64_MAX, visit, context, error);
}

bool journal_read_end(const char *folder, uint64_t bytes, LineVisitor *visit, void *context,
                      Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED_FD int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    SCOPED_MEMORY struct dirent **entries = NULL;
    int count = lock < 0 ? -1 : scandir(folder, &entries, is_segment, alphasort);
    const char *path = folder;
    bool is_read = count > 0;
    uint64_t skipped = size_of(lock, entries, count);
    skipped -= MIN(skipped, bytes);
    if (count == 0)
        errno = ENOENT;
    for (int i = 0; i < count; i++) {
        if (is_read) {
            path = path_join(&arena, folder, entries[i]->d_name);
            is_read = read_segment(lock, path, &skipped, visit, context);
        }
        free(entries[i]);
    }
    return is_read || fail(error, REASON_AUDIT_UNAVAILABLE,
                           "cannot read the journal %s: %m; run as its owner, with the same "
                           "$REACH_STATE_DIR as the calls had, or name a copy with --journal",
                           path);
}
