#include "policy/plan/databases.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/path.h"
#include "base/strings.h"

#define MAGIC "SQLite format 3"

enum {
    READ_VERSION_AT = 19,
    WAL_VERSION = 2,
};

const char *const SIDE_FILES[] = {"-wal", "-shm", "-journal"};

DatabaseKind database_kind(int file)
{
    struct stat status;
    char head[READ_VERSION_AT + 1];
    SCOPED_FD int fd = file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
                               status.st_size >= (off_t)sizeof head
                           ? open(fd_path(file).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
                           : -1;
    if (fd < 0 || read(fd, head, sizeof head) != sizeof head ||
        memcmp(head, MAGIC, sizeof MAGIC) != 0)
        return DATABASE_NONE;
    return head[READ_VERSION_AT] == WAL_VERSION ? DATABASE_WAL : DATABASE_ROLLBACK;
}

DatabaseKind database_kind_at(const char *path)
{
    SCOPED_FD int file = open_without_links(AT_FDCWD, path, O_PATH);
    return database_kind(file);
}

const char *database_beside(Arena *arena, const char *path)
{
    for (size_t i = 0; i < COUNT(SIDE_FILES); i++)
        if (ends_with(path, SIDE_FILES[i]))
            return arena_slice(arena, path, strlen(path) - strlen(SIDE_FILES[i]));
    return NULL;
}
