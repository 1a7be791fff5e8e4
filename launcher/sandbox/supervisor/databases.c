/* SQLite, on a database that the tool may only read. It asks to write each file, and reads it where
 * that is refused. In WAL mode it also needs a -wal and a -shm file, through whose locks it keeps
 * in step with a writer that may come at any time. So those cannot be private: where they are
 * missing, empty ones are made on the host, and taken away again. */
#include "policy/plan/databases.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "base/path.h"
#include "base/strings.h"
#include "sandbox/supervisor/judge.h"
#include "sandbox/supervisor/privileged.h"

#define READS_INSTEAD "SQLite asks to write a database and its side files, and then only reads them"

/* The database that the file is, or is a side file of, if the tool may read both and write neither.
 * Returns an O_PATH descriptor, or -1. */
static int read_only_database(PendingSyscall *pending, const Found *found)
{
    const Plan *plan = pending->plan;
    const char *path = database_beside(&pending->arena, found->path) ?: found->path;
    if (!weigh(pending, found, RIGHT_READ).is_allowed ||
        weigh(pending, found, RIGHT_WRITE).is_allowed ||
        !plan_decide(plan, path, RIGHT_READ).is_allowed ||
        plan_decide(plan, path, RIGHT_WRITE).is_allowed)
        return -1;
    SCOPED_FD int file = open_without_links(pending->supervisor->sandbox->root, path + 1, O_PATH);
    return database_kind(file) ? take_fd(&file) : -1;
}

/* Through a private folder, a granted file shows as it stood at launch. */
static bool is_the_hosts(Arena *arena, const Found *found)
{
    struct stat status;
    return lstat(found->fd < 0 ? path_parent(arena, found->path) : found->path, &status) == 0 &&
           same_file(&status, &found->status);
}

/* Returns NULL, or why SQLite cannot have it. */
static const char *provide_side_file(PendingSyscall *pending, const Found *found)
{
    Supervisor *supervisor = pending->supervisor;
    Arena *arena = &pending->arena;
    const char *path = database_beside(arena, found->path);
    if (!is_the_hosts(arena, found))
        return arena_format(arena,
                            "a private folder hides the side files of this database, which is in "
                            "WAL mode: grant its folder, %s",
                            path_parent(arena, path));
    if (found->fd < 0 && !privileged_make_side_file(supervisor, found->path))
        return arena_format(
            arena,
            "SQLite needs this file to read a database in WAL mode, and Reach "
            "cannot make it for the database's owner (%s): run as that user on a writable "
            "mount (in a systemd unit, by ReadWritePaths=), keep a connection open, or switch to "
            "journal_mode=delete",
            strerror(errno));
    if (!strings_contain(supervisor->wal_databases, path))
        list_add(supervisor->sandbox->arena, &supervisor->wal_databases,
                 arena_copy(supervisor->sandbox->arena, path));
    return NULL;
}

static void note_open(PendingSyscall *pending, const char *path)
{
    Supervisor *supervisor = pending->supervisor;
    Arena *arena = supervisor->sandbox->arena;
    for_each(earlier, supervisor->database_opens)
        if (equal(earlier->path, path))
            return;
    list_add(arena, &supervisor->database_opens,
             (DatabaseOpen){arena_copy(arena, path), arena_copy(arena, exe_of(pending)),
                            pending->notification});
}

/* SQLite fails a change to what it has opened read-only, and no syscall shows that. So only the
 * tool's failure tells a refused change from a query. */
static void report_opens(Supervisor *supervisor)
{
    for_each(refused, supervisor->database_opens) {
        PendingSyscall pending = {supervisor, supervisor->sandbox->plan, refused->notification,
                                  .exe = refused->exe};
        report_refusal(
            &pending, (Attempt){OPERATION_WRITE, refused->path, .rights = RIGHT_READ | RIGHT_WRITE},
            "broker");
        arena_free(&pending.arena);
    }
}

bool refuse_to_sqlite(PendingSyscall *pending, int flags)
{
    Lookup lookup;
    SCOPED(found_close) Found found = NOT_FOUND;
    if ((flags & (O_ACCMODE | O_NOFOLLOW | O_EXCL | O_TRUNC | O_APPEND | O_PATH)) !=
            (O_RDWR | O_NOFOLLOW) ||
        read_lookup(pending, false, 0, &lookup) || lookup_path(pending, lookup, &found))
        return false;
    SCOPED_FD int database = read_only_database(pending, &found);
    bool is_shared = ends_with(found.path, "-wal") || ends_with(found.path, "-shm");
    /* `reach learn` has to hear that the tool may want to write. */
    if (database < 0 || (!is_shared && (found.fd < 0 || pending->plan->is_observed)))
        return false;

    const char *trouble = NULL;
    if (!is_shared)
        note_open(pending, found.path);
    else if (database_kind(database) == DATABASE_WAL)
        trouble = provide_side_file(pending, &found);
    report_refusal(pending,
                   (Attempt){OPERATION_WRITE, found.path, .rights = RIGHT_READ | RIGHT_WRITE,
                             .advice = trouble, .excuse = trouble ? NULL : READS_INSTEAD},
                   "broker");
    return true;
}

bool refuse_change_to_sqlite(PendingSyscall *pending, const Found *found)
{
    const Notification *notification = &pending->notification;
    Action action = notification->call->action;
    struct stat status;
    SCOPED_FD int database =
        notification_has(notification, 'h') && database_beside(&pending->arena, found->path)
            ? read_only_database(pending, found)
            : -1;
    if (database < 0 || fstat(database, &status) < 0 ||
        !(action == ACTION_CHOWN
              ? (uid_t)notification_value(notification, 'v') == status.st_uid
              : action == ACTION_CHMOD && (mode_t)notification_value(notification, 'v') ==
                                              (status.st_mode & ACCESSPERMS)))
        return false;
    report_refusal(
        pending,
        (Attempt){OPERATION_WRITE, found->path, .rights = RIGHT_METADATA,
                  .excuse = "SQLite gives side files the owner and mode of the database"},
        "broker");
    return true;
}

void databases_end(Supervisor *supervisor)
{
    int status = supervisor->summary.ending.wait_status;
    if (supervisor->summary.has_ending && WIFEXITED(status) && WEXITSTATUS(status))
        report_opens(supervisor);
    for_each(path, supervisor->wal_databases)
        privileged_remove_side_files(supervisor, *path);
}
