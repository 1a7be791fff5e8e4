#include "sandbox/supervisor/name_server.h"

#include <arpa/nameser.h>
#include <fcntl.h>

#include "policy/plan/dns.h"
#include "policy/plan/sites.h"
#include "sandbox/supervisor/peers.h"

enum {
    MOST_QUERIES_AT_ONCE = 16
};

static Peer name_server(void)
{
    return (Peer){PROTOCOL_UDP, address_from_ipv4((struct in_addr){htonl(INADDR_LOOPBACK)}),
                  DNS_PORT};
}

static PendingSyscall as_its_connect(Supervisor *supervisor, const Resolver *resolver)
{
    return (PendingSyscall){supervisor, supervisor->sandbox->plan, resolver->connect,
                            .exe = resolver->exe};
}

/* A resolver asks for both kinds of address, and that is one look-up. */
static void answer_query(Supervisor *supervisor, Resolver *resolver, Bytes query)
{
    PendingSyscall pending = as_its_connect(supervisor, resolver);
    Arena *arena = &pending.arena;
    SCOPED(buffer_free) Buffer reply = {0};
    DnsVerdict verdict;
    if (dns_answer(arena, pending.plan, query, &reply, &verdict)) {
        resolver->has_asked = true;
        if (verdict.refused && !equal(verdict.refused, resolver->refused ?: "")) {
            free(resolver->refused);
            resolver->refused = allocated(strdup(verdict.refused));
            report_refusal(&pending,
                           (Attempt){OPERATION_CONNECT, verdict.refused,
                                     .advice = lookup_hint(arena, pending.plan, verdict.refused),
                                     .excuse = verdict.excuse},
                           "broker");
        }
        if (!supervisor->must_end)
            sendmsg(resolver->fd,
                    &(struct msghdr){.msg_iov = &(struct iovec){reply.data, reply.size},
                                     .msg_iovlen = 1},
                    MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    arena_free(arena);
}

/* Returns whether more may come. */
static bool answer_queries(Supervisor *supervisor, Resolver *resolver)
{
    for (int i = 0; i < MOST_QUERIES_AT_ONCE; i++) {
        char query[NS_PACKETSZ];
        ssize_t size = recvmsg(
            resolver->fd,
            &(struct msghdr){.msg_iov = &(struct iovec){query, sizeof query}, .msg_iovlen = 1},
            MSG_DONTWAIT);
        if (size <= 0)
            return size < 0 && errno == EAGAIN;
        answer_query(supervisor, resolver, (Bytes){query, (size_t)size});
    }
    return true;
}

/* One that has asked nothing is on record by its address. */
static void drop(Supervisor *supervisor, size_t index)
{
    Resolver *resolver = &supervisor->resolvers[index];
    answer_queries(supervisor, resolver);
    if (!resolver->has_asked) {
        PendingSyscall pending = as_its_connect(supervisor, resolver);
        Peer peer = name_server();
        refuse_peer(&pending, &peer, NULL, "broker");
        arena_free(&pending.arena);
    }
    /* Anybody may have the port that it leads to from now on. */
    if (connect(resolver->tools_end, &(struct sockaddr){AF_UNSPEC}, sizeof(struct sockaddr)) < 0)
        shutdown(resolver->tools_end, SHUT_WR);
    close_fd(&resolver->fd);
    close_fd(&resolver->tools_end);
    free(resolver->exe);
    free(resolver->refused);
    memmove(resolver, resolver + 1, (--supervisor->resolver_count - index) * sizeof *resolver);
}

/* Each returns the supervisor's end, or a negated errno. A resolver may check that a reply comes
 * from the server's address, so this one has that. */
static int pair_by_udp(const Socket *tool, Destination own)
{
    Destination theirs = {.size = sizeof theirs.storage};
    own.ipv4.sin_port = 0;
    SCOPED_FD int fd = socket(own.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, &own.any, own.size) < 0 || getsockname(fd, &own.any, &own.size) < 0 ||
        connect(tool->fd, &own.any, own.size) < 0 ||
        getsockname(tool->fd, &theirs.any, &theirs.size) < 0 ||
        connect(fd, &theirs.any, theirs.size) < 0)
        return -errno;
    while (recvmsg(fd, &(struct msghdr){0}, MSG_DONTWAIT) >=
           0) /* what a stranger has sent so far */
        continue;
    return take_fd(&fd);
}

/* A muted socket can send nothing, so one that can send nowhere else takes its place. */
static int pair_in_place(const Notification *notification, const Socket *tool)
{
    SCOPED_FD int own = -1;
    SCOPED_FD int theirs = passing_pair(&own);
    if (theirs < 0 || fcntl(theirs, F_SETFL, fcntl(tool->fd, F_GETFL) & O_NONBLOCK) < 0)
        return -errno;
    return notification_replace_fd(notification, notification_int(notification, 'h'), theirs)
               ?: take_fd(&own);
}

bool name_server_connect(PendingSyscall *pending, long *answer)
{
    Supervisor *supervisor = pending->supervisor;
    const Notification *notification = &pending->notification;
    SCOPED(socket_close) Socket socket = {.fd = -1};
    Destination destination;
    Peer peer;
    Peer server = name_server();
    if (!pending->plan->own_name ||
        read_destination(pending, notification_value(notification, 'v'),
                         notification_value(notification, 'w'), &destination) ||
        destination.ipv4.sin_port != htons(DNS_PORT) ||
        sockets_find(&supervisor->sockets, notification, notification_int(notification, 'h'),
                     &socket) ||
        socket.type != SOCK_DGRAM || socket.domain == AF_UNIX ||
        read_ip_peer(&socket, &destination, &peer) ||
        !address_in_range(&peer.address, &server.address, ADDRESS_BITS))
        return false;
    if (!supervisor->resolvers)
        supervisor->resolvers =
            arena_alloc(supervisor->sandbox->arena, MOST_RESOLVERS * sizeof(Resolver));
    if (supervisor->resolver_count == MOST_RESOLVERS)
        drop(supervisor, 0);
    int fd =
        socket.is_muted ? pair_in_place(notification, &socket) : pair_by_udp(&socket, destination);
    *answer = fd < 0 ? fd : 0;
    if (fd >= 0)
        supervisor->resolvers[supervisor->resolver_count++] =
            (Resolver){fd, take_fd(&socket.fd), *notification, allocated(strdup(exe_of(pending)))};
    return true;
}

size_t name_server_wishes(const Supervisor *supervisor, struct pollfd *events)
{
    for (size_t i = 0; i < supervisor->resolver_count; i++)
        events[i] = (struct pollfd){supervisor->resolvers[i].fd, POLLIN};
    return supervisor->resolver_count;
}

void name_server_serve(Supervisor *supervisor, const struct pollfd *events, size_t count)
{
    for (size_t i = count; i-- > 0;)
        if (events[i].revents && !answer_queries(supervisor, &supervisor->resolvers[i]))
            drop(supervisor, i);
}

void name_server_end(Supervisor *supervisor)
{
    while (supervisor->resolver_count)
        drop(supervisor, 0);
}
