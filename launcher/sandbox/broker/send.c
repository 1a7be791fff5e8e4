#include "sandbox/broker/send.h"

#include <fcntl.h>
#include <netinet/udp.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>

enum {
    CHUNK_BYTES = 256 * 1024, /* of a stream, and the most of one datagram */
    MAX_CONTROL_BYTES = 2048,
    MAX_PASSED_FDS = 253,
};

typedef struct {
    Arena arena;
    Socket socket;
    Destination destination;
    Outgoing message;
    size_t total;
    size_t sent;
    struct msghdr header;
    LIST(int) passed_fds;
} Sending;

static const struct {
    int level;
    int type;
} HARMLESS_CONTROLS[] = {
    {SOL_IP, IP_PKTINFO},      {SOL_IP, IP_TOS},
    {SOL_IP, IP_TTL},          {SOL_IPV6, IPV6_PKTINFO},
    {SOL_IPV6, IPV6_HOPLIMIT}, {SOL_IPV6, IPV6_TCLASS},
    {SOL_UDP, UDP_SEGMENT},    {SOL_SOCKET, SO_TIMESTAMPING},
};

static void release_sending(void *data)
{
    Sending *sending = data;
    for_each(fd, sending->passed_fds)
        close_fd(fd);
    socket_close(&sending->socket);
    destination_close(&sending->destination);
    arena_free(&sending->arena);
    free(sending);
}

static int translate_fds(Sending *sending, const Notification *notification,
                         struct cmsghdr *control)
{
    int *fds = (int *)CMSG_DATA(control);
    for (size_t i = 0; i < (control->cmsg_len - CMSG_LEN(0)) / sizeof *fds; i++) {
        if (sending->passed_fds.count == MAX_PASSED_FDS)
            return -EINVAL;
        if ((fds[i] = sockets_fetch_fd(notification, fds[i])) < 0)
            return fds[i];
        list_add(&sending->arena, &sending->passed_fds, fds[i]);
    }
    return 0;
}

static int translate_control(Sending *sending, const Notification *notification,
                             struct cmsghdr *control)
{
    if (control->cmsg_level == SOL_SOCKET && control->cmsg_type == SCM_RIGHTS)
        return translate_fds(sending, notification, control);
    if (control->cmsg_level == SOL_SOCKET && control->cmsg_type == SCM_CREDENTIALS &&
        control->cmsg_len == CMSG_LEN(sizeof(struct ucred))) {
        *(struct ucred *)CMSG_DATA(control) = (struct ucred){getpid(), geteuid(), getegid()};
        return 0;
    }
    for (size_t i = 0; i < COUNT(HARMLESS_CONTROLS); i++)
        if (control->cmsg_level == HARMLESS_CONTROLS[i].level &&
            control->cmsg_type == HARMLESS_CONTROLS[i].type)
            return 0;
    return ANSWER_BAD_CONTROL;
}

/* Walks the buffer as the kernel will: a descriptor's number that was missed here would pass one of
 * the supervisor's own. */
static int copy_controls(Sending *sending, const Notification *notification)
{
    size_t size = sending->message.control_size;
    if (size > MAX_CONTROL_BYTES)
        return -ENOBUFS;
    char *buffer = arena_alloc(&sending->arena, size);
    int fault = size ? notification_read(notification, sending->message.control, buffer, size) : 0;
    for (size_t at = 0; !fault && at + sizeof(struct cmsghdr) <= size;) {
        struct cmsghdr *control = (struct cmsghdr *)(buffer + at);
        if (control->cmsg_len < CMSG_LEN(0) || control->cmsg_len > size - at)
            return -EINVAL;
        fault = translate_control(sending, notification, control);
        at += CMSG_ALIGN(control->cmsg_len);
    }
    sending->header.msg_control = size ? buffer : NULL;
    sending->header.msg_controllen = size;
    return fault;
}

static int read_chunk(const Sending *sending, const Notification *notification, char *chunk,
                      size_t size)
{
    size_t skipped = sending->sent;
    for (const struct iovec *piece = sending->message.pieces; size; piece++) {
        size_t offset = MIN(skipped, piece->iov_len);
        size_t length = MIN(piece->iov_len - offset, size);
        int fault = length ? notification_read(notification, (uintptr_t)piece->iov_base + offset,
                                               chunk, length)
                           : 0;
        if (fault)
            return fault;
        skipped -= offset;
        chunk += length;
        size -= length;
    }
    return notification_is_valid(notification) ? 0 : -ESRCH;
}

/* Returns 0 once all has gone, and else why it stopped. */
static int send_chunks(Sending *sending, const Notification *notification, int extra_flags)
{
    SCOPED_MEMORY char *chunk = allocate(MIN(sending->total - sending->sent, CHUNK_BYTES));
    do {
        struct iovec body = {chunk, MIN(sending->total - sending->sent, CHUNK_BYTES)};
        struct msghdr header = sending->header;
        header.msg_iov = &body;
        header.msg_iovlen = 1;
        int fault = read_chunk(sending, notification, chunk, body.iov_len);
        if (fault)
            return fault;
        ssize_t put = sendmsg(sending->socket.fd, &header, sending->message.flags | extra_flags);
        sending->message.flags &= ~MSG_FASTOPEN;
        if (put < 0)
            return -errno;
        sending->sent += (size_t)put;
        sending->header = (struct msghdr){0};
        if ((size_t)put < body.iov_len)
            return -EAGAIN;
    } while (sending->sent < sending->total);
    return 0;
}

static long conclude(const Sending *sending, const Notification *notification, int fault)
{
    if (fault == -EPIPE && !sending->sent && sending->socket.type == SOCK_STREAM &&
        !(sending->message.flags & MSG_NOSIGNAL) && notification_is_valid(notification))
        syscall(SYS_tkill, notification->thread, SIGPIPE);
    if (fault && !sending->sent)
        return fault;
    if (!sending->message.length_address)
        return (long)sending->sent;
    unsigned length = (unsigned)sending->sent;
    return notification_write(notification, sending->message.length_address, &length, sizeof length)
               ?: 1;
}

static long send_rest(const Notification *notification, void *data)
{
    return conclude(data, notification, send_chunks(data, notification, MSG_NOSIGNAL));
}

static int prepare(Sending *sending, const Notification *notification)
{
    Outgoing *message = &sending->message;
    size_t list_bytes = message->piece_count * sizeof *message->pieces;
    message->pieces = memcpy(arena_alloc(&sending->arena, list_bytes), message->pieces, list_bytes);
    message->flags &= ~MSG_ZEROCOPY; /* the broker's buffer is gone when the call returns */
    for (size_t i = 0; i < message->piece_count; i++)
        sending->total = MIN(sending->total + MIN(message->pieces[i].iov_len, INT_MAX), INT_MAX);
    if (sending->socket.type != SOCK_STREAM && sending->total > CHUNK_BYTES)
        return -EMSGSIZE;
    sending->header.msg_name = sending->destination.size ? &sending->destination.any : NULL;
    sending->header.msg_namelen = sending->destination.size;
    return sending->socket.fd < 0 ? -EMFILE : copy_controls(sending, notification);
}

long broker_send(Jobs *jobs, const Notification *notification, const Socket *socket,
                 Destination *destination, const Outgoing *message)
{
    Sending *sending = allocate(sizeof *sending);
    *sending = (Sending){.socket = *socket, .destination = *destination, .message = *message};
    sending->socket.fd = fcntl(socket->fd, F_DUPFD_CLOEXEC, 0);
    take_fd(&destination->file);

    int fault = prepare(sending, notification)
                    ?: send_chunks(sending, notification, MSG_NOSIGNAL | MSG_DONTWAIT);
    if ((fault == -EAGAIN || fault == -EINPROGRESS) && jobs && !(message->flags & MSG_DONTWAIT) &&
        !(fcntl(socket->fd, F_GETFL) & O_NONBLOCK))
        return job_start(jobs, notification, (Task){send_rest, release_sending, sending});
    long answer = conclude(sending, notification, fault);
    release_sending(sending);
    return answer;
}
