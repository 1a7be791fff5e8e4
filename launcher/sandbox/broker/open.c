#include "sandbox/broker/open.h"

#include <fcntl.h>

#include "base/path.h"
#include "base/process.h"

/* The tool's flags for finding the file have done their work. */
#define LOOKUP_FLAGS (O_CREAT | O_EXCL | O_NOFOLLOW)
#define OWN_FLAGS (O_CLOEXEC | O_NOCTTY)

typedef struct {
    int file;
    int flags;
} Opening;

mode_t broker_umask(const Notification *notification)
{
    ProcessStatus status;
    return process_status(notification->thread, &status) ? status.umask : S_IRWXG | S_IRWXO;
}

static long hand_over(const Notification *notification, int opened, int flags)
{
    SCOPED_FD int fd = opened;
    return fd < 0 ? -errno : notification_answer_fd(notification, fd, flags & O_CLOEXEC);
}

static long open_slowly(const Notification *notification, void *data)
{
    (void)notification;
    const Opening *opening = data;
    return answer_from(open(fd_path(opening->file).text, opening->flags));
}

static void release_opening(void *data)
{
    close_fd(&((Opening *)data)->file);
    free(data);
}

/* The file is emptied last, since another thread may take the process's last descriptor. */
static long open_and_empty(const Notification *notification, int file, int own_flags,
                           bool close_on_exec)
{
    int access = own_flags & O_ACCMODE;
    SCOPED_FD int fd = open(fd_path(file).text, own_flags & ~O_TRUNC);
    SCOPED_FD int writer = fd < 0 ? -1
                           : (access == O_WRONLY || access == O_RDWR) && !(own_flags & O_APPEND)
                               ? fcntl(fd, F_DUPFD_CLOEXEC, 0)
                               : open(fd_path(file).text, O_WRONLY | O_CLOEXEC);
    if (writer < 0)
        return -errno;
    int given = notification_add_fd(notification, fd, close_on_exec);
    return given < 0 ? given : answer_from(ftruncate(writer, 0)) ?: given;
}

long broker_reopen(Jobs *jobs, const Notification *notification, int file, mode_t type, int flags,
                   mode_t mode)
{
    bool is_nameless = (flags & O_TMPFILE) == O_TMPFILE; /* which gives O_EXCL another meaning */
    int own_flags = (flags & ~(is_nameless ? O_NOFOLLOW : LOOKUP_FLAGS)) | OWN_FLAGS;
    if (is_nameless)
        umask(broker_umask(notification));
    if (S_ISREG(type) && (flags & O_TRUNC))
        return open_and_empty(notification, file, own_flags, flags & O_CLOEXEC);
    if (S_ISREG(type) || S_ISDIR(type) || (flags & O_NONBLOCK))
        return hand_over(notification, open(fd_path(file).text, own_flags, mode), flags);

    Opening *opening = allocate(sizeof *opening);
    *opening = (Opening){fcntl(file, F_DUPFD_CLOEXEC, 0), own_flags};
    return job_start(jobs, notification,
                     (Task){open_slowly, release_opening, opening, true, flags & O_CLOEXEC});
}

long broker_create(const Notification *notification, int folder, const char *name, int flags,
                   mode_t mode)
{
    umask(broker_umask(notification));
    SCOPED_FD int fd = openat(folder, name, flags | O_EXCL | OWN_FLAGS, mode);
    if (fd < 0)
        return -errno;
    long answer = notification_answer_fd(notification, fd, flags & O_CLOEXEC);
    SCOPED_FD int named =
        answer == ANSWER_GIVEN ? -1 : open_without_links(folder, name, O_PATH | O_NOFOLLOW);
    if (named >= 0 && are_one_file(fd, named))
        unlinkat(folder, name, 0);
    return answer;
}

long broker_open_bytes(const Notification *notification, Bytes content, int flags)
{
    return hand_over(notification, sealed_file(content.data, content.size), flags);
}
