/* SQLite, on a database that the tool may only read. It asks to write each file, and reads it where
 * that is refused. In WAL mode it also needs a -wal and a -shm file, through whose locks it keeps
 * in step with a writer that may come at any time. So those cannot be private: where they are
 * missing, the launcher makes empty ones on the host, and takes them away again. */
#include "plan/databases.h"
#include "host/privileges.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "base/path.h"
#include "base/text.h"
#include "watch/judge.h"
#include "watch/misses.h"

#define READS_INSTEAD "SQLite asks to write a database and its side files, and then only reads them"

/* The bytes of a database on which each connection in WAL mode holds a lock. */
enum {
    LOCK_START = 0x40000000,
    LOCK_BYTES = 512,
};

/* The database that the file is, or is a side file of, if the tool may read both and write neither.
 * Returns an O_PATH descriptor, or -1. */
static int read_only_database(Inquiry *inquiry, const Found *found)
{
    const Plan *plan = inquiry->plan;
    const char *path = database_beside(&inquiry->arena, found->path) ?: found->path;
    if (!weigh(inquiry, found, RIGHT_READ).is_allowed ||
        weigh(inquiry, found, RIGHT_WRITE).is_allowed ||
        !plan_decide(plan, path, RIGHT_READ).is_allowed ||
        plan_decide(plan, path, RIGHT_WRITE).is_allowed)
        return -1;
    SCOPED_FD int file = open_without_links(inquiry->watch->sandbox->root, path + 1, O_PATH);
    return database_kind(file) ? take_fd(&file) : -1;
}

/* Its time tells it from a file of SQLite's own, for whichever call is the last to use it. */
static bool is_placeholder(int folder, const char *name)
{
    struct stat status;
    return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode) &&
           !status.st_size && !modified_ns(&status);
}

/* With the database's owner and mode, or it would keep a writer out. False with errno. */
static bool make_placeholder(const Found *found, int database)
{
    struct stat status;
    if (fstat(database, &status) < 0 ||
        (status.st_uid != geteuid() && !privileges_include(CAP_CHOWN) &&
         faccessat(database, "", W_OK, AT_EMPTY_PATH | AT_EACCESS) < 0))
        return false;
    umask(0);
    SCOPED_FD int fd = openat(found->folder, found->name, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                              status.st_mode & DEFFILEMODE);
    if (fd < 0)
        return errno == EEXIST;
    futimens(fd, (struct timespec[2]){0});
    return fchown(fd, status.st_uid, status.st_gid) == 0 ||
           fchown(fd, (uid_t)-1, status.st_gid) == 0 || errno == EPERM;
}

/* Through a private folder, a granted file shows as it stood at launch. */
static bool is_the_hosts(Arena *arena, const Found *found)
{
    struct stat status;
    return lstat(found->fd < 0 ? path_parent(arena, found->path) : found->path, &status) == 0 &&
           same_file(&status, &found->status);
}

/* Returns NULL, or why SQLite cannot have it. */
static const char *provide_side_file(Inquiry *inquiry, const Found *found, int database)
{
    Watch *watch = inquiry->watch;
    Arena *arena = &inquiry->arena;
    const char *path = database_beside(arena, found->path);
    if (!is_the_hosts(arena, found))
        return arena_format(arena,
                            "a private folder hides the side files of this database, which is in "
                            "WAL mode: grant its folder, %s",
                            path_parent(arena, path));
    if (found->fd < 0 && !make_placeholder(found, database))
        return arena_format(
            arena,
            "SQLite needs this file to read a database in WAL mode, and Reach "
            "cannot make it for the database's owner (%s): run as that user on a writable "
            "mount (in a systemd unit, by ReadWritePaths=), keep a connection open, or switch to "
            "journal_mode=delete",
            strerror(errno));
    if (!strings_contain(watch->wal_databases, path))
        list_add(watch->supervision->arena, &watch->wal_databases,
                 arena_copy(watch->supervision->arena, path));
    return NULL;
}

static void note_open(Inquiry *inquiry, const char *path)
{
    Watch *watch = inquiry->watch;
    Arena *arena = watch->supervision->arena;
    for_each(earlier, watch->database_opens)
        if (equal(earlier->path, path))
            return;
    list_add(arena, &watch->database_opens,
             (DatabaseOpen){arena_copy(arena, path), arena_copy(arena, exe_of(inquiry)),
                            inquiry->notice});
}

/* SQLite fails a change to what it has opened read-only, and no syscall shows that. So only the
 * tool's failure tells a refused change from a query. */
static void report_opens(Watch *watch)
{
    for_each(refused, watch->database_opens) {
        Inquiry inquiry = {watch, watch->sandbox->plan, refused->notice, .exe = refused->exe};
        report_refusal(
            &inquiry, (Attempt){OPERATION_WRITE, refused->path, .rights = RIGHT_READ | RIGHT_WRITE},
            "broker");
        arena_free(&inquiry.arena);
    }
}

bool refuse_to_sqlite(Inquiry *inquiry, int flags)
{
    Lookup lookup;
    SCOPED(found_close) Found found = NOT_FOUND;
    if ((flags & (O_ACCMODE | O_NOFOLLOW | O_EXCL | O_TRUNC | O_APPEND | O_PATH)) !=
            (O_RDWR | O_NOFOLLOW) ||
        read_lookup(inquiry, false, 0, &lookup) || lookup_path(inquiry, lookup, &found))
        return false;
    SCOPED_FD int database = read_only_database(inquiry, &found);
    bool is_shared = ends_with(found.path, "-wal") || ends_with(found.path, "-shm");
    /* `reach learn` has to hear that the tool may want to write. */
    if (database < 0 || (!is_shared && (found.fd < 0 || inquiry->plan->observer)))
        return false;

    const char *trouble = NULL;
    if (!is_shared)
        note_open(inquiry, found.path);
    if (is_shared && database_kind(database) == DATABASE_WAL) {
        raise_privileges(inquiry->watch, true);
        trouble = provide_side_file(inquiry, &found, database);
        raise_privileges(inquiry->watch, false);
    }
    report_refusal(inquiry,
                   (Attempt){OPERATION_WRITE, found.path, .rights = RIGHT_READ | RIGHT_WRITE,
                             .advice = trouble, .excuse = trouble ? NULL : READS_INSTEAD},
                   "broker");
    return true;
}

bool refuse_change_to_sqlite(Inquiry *inquiry, const Found *found)
{
    const Notice *notice = &inquiry->notice;
    Action action = notice->call->action;
    struct stat status;
    SCOPED_FD int database =
        notice_has(notice, 'h') && database_beside(&inquiry->arena, found->path)
            ? read_only_database(inquiry, found)
            : -1;
    if (database < 0 || fstat(database, &status) < 0 ||
        !(action == ACTION_CHOWN ? (uid_t)notice_value(notice, 'v') == status.st_uid
                                 : action == ACTION_CHMOD && (mode_t)notice_value(notice, 'v') ==
                                                                 (status.st_mode & ACCESSPERMS)))
        return false;
    report_refusal(
        inquiry,
        (Attempt){OPERATION_WRITE, found->path, .rights = RIGHT_METADATA,
                  .excuse = "SQLite gives side files the owner and mode of the database"},
        "broker");
    return true;
}

/* As SQLite does it: under a lock that shows that there is no connection, and lets none in. Nobody
 * writes a database that its owner cannot, so there it is enough to look. */
static void remove_placeholders(Arena *arena, const char *path)
{
    SCOPED_FD int folder = open_without_links(AT_FDCWD, path_parent(arena, path), O_PATH);
    const char *log = arena_format(arena, "%s-wal", path_name(path));
    const char *index = arena_format(arena, "%s-shm", path_name(path));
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

void databases_end(Watch *watch)
{
    SCOPED(arena_free) Arena arena = {0};
    int status = watch->supervision->ending.wait_status;
    if (watch->supervision->has_ending && WIFEXITED(status) && WEXITSTATUS(status))
        report_opens(watch);
    for_each(path, watch->wal_databases) {
        raise_privileges(watch, true);
        remove_placeholders(&arena, *path);
        raise_privileges(watch, false);
    }
}
