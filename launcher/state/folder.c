#include "state/folder.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"

#define ELSEWHERE "or point $REACH_STATE_DIR at another folder"

enum {
    LOCK_TIMEOUT_S = 10,
    FIRST_PAUSE_US = 50,
    LONGEST_PAUSE_US = 5000,
};

static const char *absolute_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value == '/' ? value : NULL;
}

bool state_folder_locate(Arena *arena, const char *given, const char **path, Error *error)
{
    const char *named = given ?: getenv("REACH_STATE_DIR");
    const char *xdg = absolute_variable("XDG_STATE_HOME");
    const char *home = absolute_variable("HOME");
    SCOPED_MEMORY char *here = named && *named != '/' ? getcwd(NULL, 0) : NULL;
    if (named && *named && (*named == '/' || here))
        *path = path_join(arena, here, named);
    else if ((named && *named) || (!xdg && !home))
        return fail(error, REASON_AUDIT_UNAVAILABLE,
                    "there is no place for the journal; set $REACH_STATE_DIR or $HOME to an "
                    "absolute path");
    else
        *path = xdg ? path_join(arena, xdg, "reach") : path_join(arena, home, ".local/state/reach");
    return true;
}

const char *state_remedy(int cause)
{
    switch (cause) {
    case ENOSPC:
    case EDQUOT:
        return "free some space there, " ELSEWHERE;
    case EFBIG:
        return "raise the launcher's limit on file size, " ELSEWHERE;
    case ENOTDIR:
    case EISDIR:
    case ELOOP:
        return "move what stands in its way, " ELSEWHERE;
    default:
        return "make it writable for this user, " ELSEWHERE;
    }
}

bool state_check_private(int fd, const char *path, Error *error)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || status.st_uid != geteuid())
        return fail(
            error, REASON_AUDIT_UNAVAILABLE,
            "%s belongs to another user, who could change the record; run as that user, " ELSEWHERE,
            path);
    return !(status.st_mode & (S_IRWXG | S_IRWXO)) || fchmod(fd, status.st_mode & S_IRWXU) == 0 ||
           fail(error, REASON_AUDIT_UNAVAILABLE, "cannot make %s private: %m; %s", path,
                state_remedy(errno));
}

int state_open_folder(Arena *arena, const char *state_folder, const char *name, Error *error)
{
    const char *path = path_join(arena, state_folder, name);
    SCOPED_FD int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT) {
        mode_t mask = umask(S_IRWXG | S_IRWXO);
        if (make_folders(path, S_IRWXU))
            fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        umask(mask);
    }
    if (fd < 0)
        error_set(error, REASON_AUDIT_UNAVAILABLE, 0, "cannot use the state folder %s: %m; %s",
                  path, state_remedy(errno));
    return fd >= 0 && state_check_private(fd, path, error) ? take_fd(&fd) : -1;
}

const char *state_name_for(Arena *arena, const char *kind, const char *key)
{
    return arena_format(arena, "%s/%.16s", kind, digest_of(key, strlen(key)).hex);
}

int state_claim_folder(Arena *arena, const char *state_folder, const char *name, const char *rival,
                       Error *error)
{
    int folder = state_open_folder(arena, state_folder, name, error);
    if (folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) < 0) {
        error_set(error, REASON_USAGE, 0, "another %s; leave it to that one, or end it", rival);
        close_fd(&folder);
    }
    return folder;
}

int state_open_file(int folder, const char *name, int flags)
{
    mode_t mask = umask(0);
    int file = openat(folder, name, flags | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
    umask(mask);
    return file;
}

bool state_put_file(int folder, const char *name, const char *data, size_t size, bool syncs)
{
    char draft[32];
    snprintf(draft, sizeof draft, ".draft-%08x%08x", arc4random(), arc4random());
    SCOPED_FD int file = state_open_file(folder, draft, O_WRONLY | O_EXCL);
    if (file >= 0 && write_all(file, data, size) && (!syncs || fdatasync(file) == 0) &&
        renameat(folder, draft, folder, name) == 0)
        return !syncs || fsync(folder) == 0;
    int cause = errno;
    unlinkat(folder, draft, 0);
    errno = cause;
    return false;
}

static int64_t changed_ns(const char *path)
{
    struct stat status;
    return stat(path, &status) < 0 ? 0 : modified_ns(&status);
}

/* The lock is not fair, so under load one may wait long while the others get on. */
bool state_lock(int folder, const char *path, Error *error)
{
    uint64_t deadline = 0;
    int64_t changed = 0;
    for (useconds_t pause = FIRST_PAUSE_US; flock(folder, LOCK_EX | LOCK_NB) < 0;
         pause = MIN(2 * pause, LONGEST_PAUSE_US)) {
        if (errno != EWOULDBLOCK)
            return fail(error, REASON_AUDIT_UNAVAILABLE,
                        "cannot lock %s: %m; point $REACH_STATE_DIR at a local file system", path);
        if (!deadline || changed_ns(path) != changed) {
            changed = changed_ns(path);
            deadline = monotonic_us() + LOCK_TIMEOUT_S * UINT64_C(1000000);
        }
        if (monotonic_us() > deadline)
            return fail(error, REASON_AUDIT_UNAVAILABLE,
                        "another process has held the lock on %s for %d s; resume or end it, which "
                        "`lslocks` names",
                        path, LOCK_TIMEOUT_S);
        usleep(pause);
    }
    return true;
}
