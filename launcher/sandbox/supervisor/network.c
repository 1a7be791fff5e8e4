/* Making sockets, and connecting, binding and listening on them. */
#include <linux/netlink.h>

#include "sandbox/supervisor/destinations.h"
#include "sandbox/supervisor/diversion.h"
#include "sandbox/supervisor/name_server.h"

#define TYPE_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

/* These would route a packet by way of, or take packets from, an address that nobody judged. */
static const struct {
    int level;
    int option;
} ROUTING_OPTIONS[] = {
    {SOL_IP, IP_OPTIONS},
    {SOL_IP, IP_ADD_MEMBERSHIP},
    {SOL_IP, IP_ADD_SOURCE_MEMBERSHIP},
    {SOL_IP, MCAST_JOIN_GROUP},
    {SOL_IP, MCAST_JOIN_SOURCE_GROUP},
    {SOL_IPV6, IPV6_RTHDR},
    {SOL_IPV6, IPV6_2292PKTOPTIONS},
    {SOL_IPV6, IPV6_ADD_MEMBERSHIP},
    {SOL_IPV6, IPV6_JOIN_ANYCAST},
    {SOL_IPV6, MCAST_JOIN_GROUP},
    {SOL_IPV6, MCAST_JOIN_SOURCE_GROUP},
    {SOL_IPV6, 32 /* IPV6_FLOWLABEL_MGR */},
};

static bool is_ip(int domain)
{
    return domain == AF_INET || domain == AF_INET6;
}

static bool is_usual_socket(int domain, int type, int protocol)
{
    if (is_ip(domain))
        return (type == SOCK_STREAM && (!protocol || protocol == IPPROTO_TCP)) ||
               (type == SOCK_DGRAM && (!protocol || protocol == IPPROTO_UDP));
    /* Netlink's routing family lists interfaces, and changes nothing without a capability. */
    return (domain == AF_UNIX &&
            (type == SOCK_STREAM || type == SOCK_DGRAM || type == SOCK_SEQPACKET)) ||
           (domain == AF_NETLINK && protocol == NETLINK_ROUTE);
}

static long refuse_family(PendingSyscall *pending)
{
    const Notification *notification = &pending->notification;
    return refuse_syscall(
        pending, EACCES,
        arena_format(&pending->arena,
                     "no grant can allow a socket of family %d, type %d and protocol "
                     "%d: a tool has TCP, UDP and Unix sockets",
                     notification_int(notification, 'v'),
                     notification_int(notification, 'w') & ~TYPE_FLAGS,
                     notification_int(notification, 'x')));
}

long handle_socket(PendingSyscall *pending)
{
    const Notification *notification = &pending->notification;
    const Plan *plan = pending->plan;
    Sockets *sockets = &pending->supervisor->sockets;
    int domain = notification_int(notification, 'v');
    int type = notification_int(notification, 'w');
    int protocol = notification_int(notification, 'x');
    if (is_ip(domain) && protocol == IPPROTO_MPTCP)
        return excuse_syscall(pending, EPROTONOSUPPORT,
                              "runtimes try multipath TCP, and fall back on TCP");
    if (!is_usual_socket(domain, type & ~TYPE_FLAGS, protocol))
        return refuse_family(pending);
    if (sockets_can_fetch(sockets, notification))
        return ANSWER_CONTINUE;
    return sockets_make(sockets, notification, domain, type, protocol,
                        domain == AF_UNIX || plan_declares_udp(plan));
}

long handle_socket_pair(PendingSyscall *pending)
{
    const Notification *notification = &pending->notification;
    int type = notification_int(notification, 'w');
    if (notification_int(notification, 'v') != AF_UNIX || (type & ~TYPE_FLAGS) != SOCK_DGRAM)
        return refuse_family(pending);
    if (sockets_can_fetch(&pending->supervisor->sockets, notification))
        return ANSWER_CONTINUE;
    return sockets_make_pair(notification, type, notification_value(notification, 'y'));
}

long handle_socket_option(PendingSyscall *pending)
{
    const Notification *notification = &pending->notification;
    for (size_t i = 0; i < COUNT(ROUTING_OPTIONS); i++)
        if (notification_int(notification, 'v') == ROUTING_OPTIONS[i].level &&
            notification_int(notification, 'w') == ROUTING_OPTIONS[i].option)
            return refuse_syscall(pending, EACCES, "no grant can allow source routes or multicast");
    return ANSWER_CONTINUE;
}

static int find_socket(PendingSyscall *pending, Socket *socket)
{
    const Notification *notification = &pending->notification;
    return check_read(pending, sockets_find(&pending->supervisor->sockets, notification,
                                            notification_int(notification, 'h'), socket));
}

static int find_with_address(PendingSyscall *pending, Socket *socket, Destination *destination)
{
    const Notification *notification = &pending->notification;
    return find_socket(pending, socket)
               ?: read_destination(pending, notification_value(notification, 'v'),
                                   notification_value(notification, 'w'), destination);
}

long handle_connect(PendingSyscall *pending)
{
    SCOPED(socket_close) Socket socket = {.fd = -1};
    SCOPED(destination_close) Destination destination = NO_DESTINATION;
    long answer;
    if (name_server_connect(pending, &answer) || divert_connect(pending, &answer))
        return answer;
    if (sandbox_uses_ebpf(
            pending->supervisor->sandbox)) /* whose programs refuse a swapped address */
        return ANSWER_CONTINUE;
    int fault = find_with_address(pending, &socket, &destination);
    if (fault || socket.fd < 0)
        return fault ?: -EISCONN;
    /* AF_UNSPEC undoes a connection. */
    if (destination.any.sa_family != AF_UNSPEC &&
        (fault = judge_destination(pending, &socket, &destination)))
        return fault;
    if (socket.is_muted && destination.any.sa_family != AF_UNSPEC)
        return refuse_muted(pending);
    sockets_note_connecting(&pending->supervisor->sockets, &socket);
    return broker_connect(&pending->supervisor->jobs, &pending->notification, &socket,
                          &destination);
}

static int read_own_address(const Socket *socket, Peer *peer)
{
    Destination own = {.size = sizeof own.storage};
    *peer = (Peer){0};
    return getsockname(socket->fd, &own.any, &own.size) < 0 ? -errno
                                                            : read_ip_peer(socket, &own, peer);
}

static long bind_ip(PendingSyscall *pending, const Socket *socket, const Destination *name)
{
    Peer peer;
    int fault = read_ip_peer(socket, name, &peer);
    /* A port of the kernel's choosing is how a client picks its own address. */
    if (fault || (peer.port && (fault = judge_listening(pending, &peer))))
        return fault;
    long answer = answer_from(bind(socket->fd, &name->any, name->size));
    if (answer == -EADDRINUSE && sockets_sweep(&pending->supervisor->sockets))
        answer = answer_from(bind(socket->fd, &name->any, name->size));
    if (!answer && peer.protocol == PROTOCOL_UDP && !read_own_address(socket, &peer) &&
        endpoint_to_listen(pending->plan, &peer))
        add_own_peer(pending, socket, &peer);
    return answer;
}

long handle_bind(PendingSyscall *pending)
{
    SCOPED(socket_close) Socket socket = {.fd = -1};
    SCOPED(destination_close) Destination name = NO_DESTINATION;
    int fault = find_with_address(pending, &socket, &name);
    if (fault || socket.fd < 0)
        return fault ?: -EINVAL;
    if (socket.domain == AF_UNIX)
        return bind_local(pending, &socket, &name);
    if (socket.domain == AF_NETLINK)
        return answer_from(bind(socket.fd, &name.any, name.size));
    return bind_ip(pending, &socket, &name);
}

static int judge_own_address(PendingSyscall *pending, const Socket *socket, Peer *peer)
{
    return read_own_address(socket, peer) ?: judge_listening(pending, peer);
}

long handle_listen(PendingSyscall *pending)
{
    SCOPED(socket_close) Socket socket = {.fd = -1};
    int fault = find_socket(pending, &socket);
    if (fault || socket.fd < 0)
        return fault;
    /* A Unix socket's name was judged when it was bound. */
    bool needs_leave = is_ip(socket.domain) && socket.type == SOCK_STREAM;
    Peer peer;
    if (needs_leave && (fault = judge_own_address(pending, &socket, &peer)))
        return fault;
    if (listen(socket.fd, notification_int(&pending->notification, 'v')) < 0)
        return -errno;
    /* Again, since listen binds by itself where a failed connect has left the socket unbound. */
    if (needs_leave && (fault = judge_own_address(pending, &socket, &peer))) {
        shutdown(socket.fd, SHUT_RDWR);
        return fault;
    }
    if (needs_leave)
        add_own_peer(pending, &socket, &peer);
    sockets_forget(&pending->supervisor->sockets, &socket);
    return 0;
}
