#include "sandbox/broker/sockets.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/pidfd.h>
#include <sys/stat.h>

#include "base/process.h"

#define PIDFD_OF_THREAD O_EXCL /* Linux 6.9 */
#define TYPE_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

int sockets_fetch_fd(const Notification *notification, int fd)
{
    ProcessStatus status;
    SCOPED_FD int process = pidfd_open(notification->thread, PIDFD_OF_THREAD);
    if (process < 0 && process_status(notification->thread, &status))
        process = pidfd_open(status.process, 0);
    if (process < 0 || !notification_is_valid(notification))
        return -EPERM;
    return (int)answer_from(pidfd_getfd(process, fd, 0));
}

bool sockets_can_fetch(Sockets *sockets, const Notification *notification)
{
    if (sockets->fetch == FETCH_UNTRIED)
        sockets->fetch = sockets_fetch_fd(notification, -1) == -EBADF ? FETCH_WORKS : FETCH_REFUSED;
    return sockets->fetch == FETCH_WORKS;
}

static SocketCopy *copy_of(Sockets *sockets, const struct stat *status)
{
    for (size_t i = 0; i < sockets->copy_count && S_ISSOCK(status->st_mode); i++)
        if (sockets->copies[i].inode == status->st_ino)
            return &sockets->copies[i];
    return NULL;
}

static void keep_copy(Sockets *sockets, SocketCopy copy)
{
    if (!sockets->copies)
        sockets->copies = allocate(MAX_SOCKET_COPIES * sizeof copy);
    sockets->copies[sockets->copy_count++] = copy;
}

static void drop_copy(Sockets *sockets, SocketCopy *copy)
{
    close_fd(&copy->fd);
    *copy = sockets->copies[--sockets->copy_count];
}

static int describe(Socket *socket)
{
    socklen_t size = sizeof(int);
    if (getsockopt(socket->fd, SOL_SOCKET, SO_DOMAIN, &socket->domain, &size) < 0 ||
        getsockopt(socket->fd, SOL_SOCKET, SO_TYPE, &socket->type, &size) < 0)
        return -errno;
    return 0;
}

int sockets_find(Sockets *sockets, const Notification *notification, int fd, Socket *socket)
{
    *socket = (Socket){.fd = -1};
    if (sockets_can_fetch(sockets, notification)) {
        socket->fd = sockets_fetch_fd(notification, fd);
        return socket->fd < 0 ? socket->fd : describe(socket);
    }
    struct stat status;
    if (stat(proc_path(notification->thread, "fd/%d", fd).text, &status) < 0)
        return -EBADF;
    const SocketCopy *copy = copy_of(sockets, &status);
    if (!copy)
        return S_ISSOCK(status.st_mode) ? 0 : -ENOTSOCK;
    *socket = (Socket){fcntl(copy->fd, F_DUPFD_CLOEXEC, 0), .is_muted = copy->is_muted};
    return socket->fd < 0 ? -errno : describe(socket);
}

void socket_close(Socket *socket)
{
    close_fd(&socket->fd);
}

long sockets_make(Sockets *sockets, const Notification *notification, int domain, int type,
                  int protocol, bool may_send)
{
    if (sockets->copy_count == MAX_SOCKET_COPIES && !sockets_sweep(sockets))
        return -ENFILE;
    SCOPED_FD int fd = socket(domain, type | SOCK_CLOEXEC, protocol);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return -errno;

    bool is_datagram = (type & ~TYPE_FLAGS) == SOCK_DGRAM && domain != AF_NETLINK;
    bool is_muted = is_datagram && (!may_send || sockets->has_continued_send);
    /* UDP reports ENOTCONN, and shuts down all the same. Nothing undoes it. */
    if (is_muted && shutdown(fd, SHUT_WR) < 0 && errno != ENOTCONN)
        return -errno;
    sockets->has_datagram_socket |= is_datagram && !is_muted;
    long answer = notification_answer_fd(notification, fd, type & SOCK_CLOEXEC);
    if (answer == ANSWER_GIVEN)
        keep_copy(sockets, (SocketCopy){take_fd(&fd), status.st_ino, is_muted});
    return answer;
}

/* A datagram pair could send to any path. A sequenced one keeps the boundaries, and cannot. */
long sockets_make_pair(const Notification *notification, int type, uint64_t pair_address)
{
    int ends[2];
    int given[2];
    /* A descriptor cannot be taken back, so all that can fail comes first. */
    int fault = !notification_has_room(notification, COUNT(given))
                    ? -EMFILE
                    : notification_read(notification, pair_address, given, sizeof given)
                          ?: notification_write(notification, pair_address, given, sizeof given);
    if (fault)
        return fault;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | (type & SOCK_NONBLOCK), 0, ends) < 0)
        return -errno;
    for (size_t i = 0; i < COUNT(ends); i++) {
        given[i] = notification_add_fd(notification, ends[i], type & SOCK_CLOEXEC);
        close_fd(&ends[i]);
    }
    return given[0] < 0 || given[1] < 0
               ? -EMFILE
               : notification_write(notification, pair_address, given, sizeof given);
}

bool sockets_may_continue_send(Sockets *sockets)
{
    sockets->has_continued_send |= !sockets->has_datagram_socket;
    return !sockets->has_datagram_socket;
}

void sockets_note_inherited(Sockets *sockets, int fd)
{
    Socket socket = {fd};
    struct stat status;
    if (describe(&socket) < 0 || socket.type != SOCK_DGRAM || fstat(fd, &status) < 0)
        return;
    sockets->has_datagram_socket = true;
    keep_copy(sockets, (SocketCopy){fcntl(fd, F_DUPFD_CLOEXEC, 0), status.st_ino});
}

static SocketCopy *copy_behind(Sockets *sockets, const Socket *socket)
{
    struct stat status;
    return sockets->copy_count && fstat(socket->fd, &status) == 0 ? copy_of(sockets, &status)
                                                                  : NULL;
}

void sockets_note_connecting(Sockets *sockets, const Socket *socket)
{
    SocketCopy *copy = copy_behind(sockets, socket);
    if (copy && socket->type != SOCK_DGRAM)
        copy->is_connecting = true;
}

void sockets_forget(Sockets *sockets, const Socket *socket)
{
    SocketCopy *copy = copy_behind(sockets, socket);
    if (copy)
        drop_copy(sockets, copy);
}

bool sockets_tend(Sockets *sockets, bool has_jobs)
{
    bool any = false;
    for (size_t i = sockets->copy_count; i-- > 0;) {
        SocketCopy *copy = &sockets->copies[i];
        struct sockaddr_storage peer;
        socklen_t size = sizeof peer;
        struct pollfd failure = {copy->fd};
        if (!copy->is_connecting)
            continue;
        if (getpeername(copy->fd, (struct sockaddr *)&peer, &size) == 0)
            drop_copy(sockets, copy);
        else if (!has_jobs && poll(&failure, 1, 0) > 0)
            copy->is_connecting = false; /* the tool may try again with it */
        else
            any = true;
    }
    return any;
}

bool sockets_sweep(Sockets *sockets)
{
    size_t before = sockets->copy_count;
    bool is_held[MAX_SOCKET_COPIES] = {0};
    SCOPED(arena_free) Arena arena = {0};
    Pids pids = before ? process_descendants(&arena, sockets->keeper, NULL) : (Pids){0};
    for_each(pid, pids) {
        Pids fds = numbered_entries(&arena, proc_path(*pid, "fd").text);
        for_each(fd, fds) {
            struct stat status;
            const SocketCopy *copy = stat(proc_path(*pid, "fd/%d", *fd).text, &status) == 0
                                         ? copy_of(sockets, &status)
                                         : NULL;
            if (copy)
                is_held[copy - sockets->copies] = true;
        }
    }
    for (size_t i = before; i-- > 0;)
        if (!is_held[i])
            drop_copy(sockets, &sockets->copies[i]);
    return sockets->copy_count < before;
}

void sockets_end(Sockets *sockets)
{
    while (sockets->copy_count)
        drop_copy(sockets, sockets->copies);
    free(sockets->copies);
    sockets->copies = NULL;
}
