/* Sends that may carry an address. */
#include <sys/param.h>

#include "base/process.h"
#include "sandbox/broker/send.h"
#include "sandbox/supervisor/destinations.h"

long refuse_muted(PendingSyscall *pending)
{
    return refuse_syscall(pending, EACCES,
                          "this host refuses pidfd_getfd, and without it one call cannot both send "
                          "datagrams and use sendmsg on a stream from several threads: allow that "
                          "syscall (in Docker, --cap-add SYS_PTRACE)");
}

/* It has no copy, so it is a stream that is connected or listens, and ignores an address. */
static long send_without_copy(PendingSyscall *pending, bool is_alone)
{
    if (notification_flags(&pending->notification) & MSG_FASTOPEN)
        return -EISCONN;
    return is_alone || sockets_may_continue_send(&pending->supervisor->sockets)
               ? ANSWER_CONTINUE
               : refuse_muted(pending);
}

static long send_message(PendingSyscall *pending, const Socket *socket, const struct msghdr *header,
                         Outgoing *message, bool may_wait)
{
    Supervisor *supervisor = pending->supervisor;
    SCOPED(destination_close) Destination destination = NO_DESTINATION;
    bool opens =
        socket->type == SOCK_STREAM && socket->domain != AF_UNIX && (message->flags & MSG_FASTOPEN);
    bool uses_address = opens || socket->type == SOCK_DGRAM || socket->domain == AF_NETLINK;
    int fault = 0;
    if (uses_address && header->msg_name && header->msg_namelen)
        fault = read_destination(pending, (uintptr_t)header->msg_name, header->msg_namelen,
                                 &destination)
                    ?: judge_destination(pending, socket, &destination);
    if (fault || (socket->is_muted && destination.size))
        return fault ?: refuse_muted(pending);
    if (opens)
        sockets_note_connecting(&supervisor->sockets, socket);
    long answer = broker_send(may_wait ? &supervisor->jobs : NULL, &pending->notification, socket,
                              &destination, message);
    if (answer == ANSWER_BAD_CONTROL)
        return refuse_syscall(pending, EACCES, ADVICE_ROUTING);
    return answer;
}

static long send_header(PendingSyscall *pending, const Socket *socket, uint64_t address,
                        uint64_t length_address, bool may_wait)
{
    const Notification *notification = &pending->notification;
    struct msghdr header;
    int fault =
        check_read(pending, notification_read(notification, address, &header, sizeof header));
    if (fault || header.msg_iovlen > IOV_MAX)
        return fault ?: -EMSGSIZE;
    size_t list_bytes = header.msg_iovlen * sizeof(struct iovec);
    SCOPED_MEMORY struct iovec *pieces = allocate(list_bytes);
    Outgoing message = {pieces,
                        header.msg_iovlen,
                        (uintptr_t)header.msg_control,
                        header.msg_controllen,
                        (int)notification_flags(notification),
                        length_address};
    return notification_read(notification, (uintptr_t)header.msg_iov, pieces, list_bytes)
               ?: send_message(pending, socket, &header, &message, may_wait);
}

static long send_to(PendingSyscall *pending, const Socket *socket)
{
    const Notification *notification = &pending->notification;
    struct iovec body = {(void *)(uintptr_t)notification_value(notification, 'x'),
                         notification_value(notification, 'y')};
    struct msghdr header = {(void *)(uintptr_t)notification_value(notification, 'v'),
                            (socklen_t)notification_value(notification, 'w')};
    return send_message(pending, socket, &header,
                        &(Outgoing){&body, 1, .flags = (int)notification_flags(notification)},
                        true);
}

/* Only the first message may wait. A caller sends again what a short count leaves. */
static long send_many(PendingSyscall *pending, const Socket *socket)
{
    const Notification *notification = &pending->notification;
    long count = MIN((unsigned)notification_value(notification, 'w'), IOV_MAX);
    if (socket->type == SOCK_STREAM) /* where a message can go in part */
        count = MIN(count, 1);
    for (long sent = 0; sent < count; sent++) {
        uint64_t address =
            notification_value(notification, 'v') + (uint64_t)sent * sizeof(struct mmsghdr);
        long answer = send_header(pending, socket, address,
                                  address + offsetof(struct mmsghdr, msg_len), !sent);
        if (answer != 1)
            return sent ?: answer;
    }
    return count;
}

/* Counted before the descriptor is looked at: a process that waits with one thread gets no other,
 * so the kernel will use that very socket. */
static bool has_one_thread(PendingSyscall *pending)
{
    ProcessStatus status;
    return !sockets_can_fetch(&pending->supervisor->sockets, &pending->notification) &&
           process_status(pending->notification.thread, &status) && status.threads == 1;
}

long handle_send(PendingSyscall *pending)
{
    const Notification *notification = &pending->notification;
    /* Of a batch to one address the LSM programs see only the first message, and a later one could
     * carry a source route. Only UDP would follow that. */
    if (sandbox_uses_ebpf(pending->supervisor->sandbox)) {
        if (!plan_declares_udp(pending->plan))
            return ANSWER_CONTINUE;
        if (!sockets_can_fetch(&pending->supervisor->sockets, notification))
            return refuse_muted(pending);
    }
    bool is_alone = has_one_thread(pending);
    SCOPED(socket_close) Socket socket = {.fd = -1};
    int fault = check_read(pending, sockets_find(&pending->supervisor->sockets, notification,
                                                 notification_int(notification, 'h'), &socket));
    if (fault)
        return fault;
    /* Only the kernel can pass descriptors that the broker cannot fetch. */
    bool is_local_stream = socket.domain == AF_UNIX && socket.type != SOCK_DGRAM;
    if (socket.fd < 0 ||
        (is_local_stream && !sockets_can_fetch(&pending->supervisor->sockets, notification)))
        return send_without_copy(pending, is_alone);
    switch (notification->call->action) {
    case ACTION_SENDTO:
        return send_to(pending, &socket);
    case ACTION_SENDMSG:
        return send_header(pending, &socket, notification_value(notification, 'v'), 0, true);
    default:
        return send_many(pending, &socket);
    }
}
