#include "base/replace.h"

#include <fcntl.h>
#include <sys/random.h>

#include "base/path.h"

/* Only root may give a file away, and anybody else's copy is rightly their own. */
static bool take_after(int fd, const char *path)
{
    struct stat old;
    return stat(path, &old) < 0 || ((fchown(fd, old.st_uid, old.st_gid) == 0 || geteuid() != 0) &&
                                    fchmod(fd, old.st_mode & ACCESSPERMS) == 0);
}

bool replace_file(const char *path, const char *data, size_t size, unsigned mode)
{
    SCOPED(arena_free) Arena arena = {0};
    unsigned mark;
    if (getrandom(&mark, sizeof mark, 0) < 0)
        return false;
    const char *target = path_real(&arena, path);
    const char *draft = arena_format(&arena, "%s.%08x", target, mark);
    SCOPED_FD int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return false;
    if (take_after(fd, target) && write_all(fd, data, size) && fsync(fd) == 0 &&
        rename(draft, target) == 0)
        return true;
    int cause = errno;
    unlink(draft);
    errno = cause;
    return false;
}
