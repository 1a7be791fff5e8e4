#include "sandbox/host/side_files.h"

#include <fcntl.h>

#include "base/path.h"
#include "base/strings.h"
#include "policy/plan/databases.h"
#include "sandbox/host/privileges.h"

/* The bytes of a database on which each connection in WAL mode holds a lock. */
enum {
    LOCK_START = 0x40000000,
    LOCK_BYTES = 512,
};

/* Its time tells it from a file of SQLite's own, for whichever call is the last to use it. */
static bool is_placeholder(int folder, const char *name)
{
    struct stat status;
    return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode) &&
           !status.st_size && !modified_ns(&status);
}

bool side_file_make(const char *path)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *beside =
        ends_with(path, "-wal") || ends_with(path, "-shm") ? database_beside(&arena, path) : NULL;
    SCOPED_FD int folder = open_without_links(AT_FDCWD, path_parent(&arena, path), O_PATH);
    SCOPED_FD int database = beside ? open_without_links(folder, path_name(beside), O_PATH) : -1;
    struct stat status;
    if (database_kind(database) != DATABASE_WAL) {
        errno = EINVAL;
        return false;
    }
    if (fstat(database, &status) < 0 ||
        (status.st_uid != geteuid() && !privileges_include(CAP_CHOWN) &&
         faccessat(database, "", W_OK, AT_EMPTY_PATH | AT_EACCESS) < 0))
        return false;
    mode_t mask = umask(0);
    SCOPED_FD int fd = openat(folder, path_name(path), O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                              status.st_mode & DEFFILEMODE);
    umask(mask);
    if (fd < 0)
        return errno == EEXIST;
    futimens(fd, (struct timespec[2]){0});
    return fchown(fd, status.st_uid, status.st_gid) == 0 ||
           fchown(fd, (uid_t)-1, status.st_gid) == 0 || errno == EPERM;
}

/* As SQLite does it: under a lock that shows that there is no connection, and lets none in. Nobody
 * writes a database that its owner cannot, so there it is enough to look. */
void side_files_remove(const char *path)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED_FD int folder = open_without_links(AT_FDCWD, path_parent(&arena, path), O_PATH);
    const char *log = arena_format(&arena, "%s-wal", path_name(path));
    const char *index = arena_format(&arena, "%s-shm", path_name(path));
    if (!is_placeholder(folder, log) && !is_placeholder(folder, index))
        return;
    SCOPED_FD int file = open_without_links(folder, path_name(path), O_PATH);
    if (!database_kind(file))
        return;
    SCOPED_FD int writable = open(fd_path(file).text, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    SCOPED_FD int readable = open(fd_path(file).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct flock lock = {F_WRLCK, SEEK_SET, LOCK_START, LOCK_BYTES};
    if (writable >= 0 ? fcntl(writable, F_OFD_SETLK, &lock) < 0
                      : fcntl(readable, F_OFD_GETLK, &lock) < 0 || lock.l_type != F_UNLCK)
        return;
    bool is_log_unused = is_placeholder(folder, log);
    if (is_log_unused || is_placeholder(folder, index))
        unlinkat(folder, index, 0);
    if (is_log_unused)
        unlinkat(folder, log, 0);
}
