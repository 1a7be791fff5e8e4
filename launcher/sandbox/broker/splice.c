#include "sandbox/broker/splice.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>

enum {
    /* A refusal within this time is the answer to the tool's connect, so that a client can try its
     * next address. After it the tool goes on, so that its own timeout can run. */
    SERVER_WAIT_MS = 1000,
    NEXT_ADDRESS_MS = 2500, /* silence that counts as a refusal, where there is one to try */
    MOST_STRANGERS = 64,
};

typedef struct {
    Socket tool;
    Destination server;
    Handover handover;
    Arena arena;
} Splice;

static void switch_option(int fd, int level, int option, int value)
{
    setsockopt(fd, level, option, &value, sizeof value);
}

static bool is_local(const Splice *splice)
{
    return splice->tool.domain == AF_UNIX;
}

/* Returns the socket or a negated errno, as the next two do. */
static int connect_server(const Splice *splice)
{
    const Destination *server = &splice->server;
    int flags = SOCK_STREAM | SOCK_CLOEXEC | (is_local(splice) ? 0 : SOCK_NONBLOCK);
    SCOPED_FD int fd = socket(server->any.sa_family, flags, 0);
    if (fd < 0 || (connect(fd, &server->any, server->size) < 0 && errno != EINPROGRESS))
        return -errno;
    bool has_next = splice->handover.has_next;
    int ready = poll(&(struct pollfd){fd, POLLOUT}, 1, has_next ? NEXT_ADDRESS_MS : SERVER_WAIT_MS);
    if (ready < 0 || fcntl(fd, F_SETFL, O_NONBLOCK) < 0)
        return -errno;
    if (!ready && has_next)
        return -ETIMEDOUT;
    int cause = 0;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    switch_option(fd, SOL_SOCKET, SO_KEEPALIVE, true);
    switch_option(fd, SOL_TCP, TCP_NODELAY, true);
    return cause ? -cause : take_fd(&fd);
}

/* The kernel chooses the port, or the abstract name. */
static int listen_once(const Splice *splice, Destination *own)
{
    *own =
        (Destination){.any.sa_family = splice->server.any.sa_family, .size = sizeof(sa_family_t)};
    struct in_addr loopback = {htonl(INADDR_LOOPBACK)};
    if (own->any.sa_family == AF_INET) {
        own->ipv4.sin_addr = loopback;
        own->size = sizeof own->ipv4;
    } else if (own->any.sa_family == AF_INET6) {
        own->ipv6.sin6_addr = address_is_ipv4(&splice->handover.peer.address)
                                  ? address_from_ipv4(loopback)
                                  : in6addr_loopback;
        own->size = sizeof own->ipv6;
    }
    SCOPED_FD int fd = socket(own->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, &own->any, own->size) < 0 || listen(fd, MOST_STRANGERS) < 0)
        return -errno;
    own->size = sizeof own->storage;
    return getsockname(fd, &own->any, &own->size) < 0 ? -errno : take_fd(&fd);
}

/* Any process of the host may have connected in the moment that there was a listener. */
static bool is_from_tool(const Splice *splice, int fd)
{
    struct ucred maker = {0};
    if (is_local(splice))
        return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &maker, &(socklen_t){sizeof maker}) == 0 &&
               maker.pid == getpid();
    Destination tool = {.size = sizeof tool.storage};
    Destination peer = {.size = sizeof peer.storage};
    return getsockname(splice->tool.fd, &tool.any, &tool.size) == 0 &&
           getpeername(fd, &peer.any, &peer.size) == 0 && tool.size == peer.size &&
           memcmp(&tool.storage, &peer.storage, tool.size) == 0;
}

static int accept_tool(const Splice *splice, int listener)
{
    for (int tries = 0; tries <= MOST_STRANGERS; tries++) {
        if (poll(&(struct pollfd){listener, POLLIN}, 1, SERVER_WAIT_MS) == 0)
            break;
        SCOPED_FD int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd < 0 && errno != EAGAIN)
            return -errno;
        if (fd >= 0 && is_from_tool(splice, fd)) {
            switch_option(fd, SOL_TCP, TCP_NODELAY, true);
            return take_fd(&fd);
        }
    }
    return -ECONNREFUSED;
}

static bool hand_over(const Handover *handover, int tool, int server)
{
    const Peer *peer = &handover->peer;
    const char *texts[ATTEMPT_TEXTS] = {"", handover->exe,
                                        LAYER_GUARD, [ATTEMPT_PEER_PATH] = peer->path};
    AttemptFacts facts = {OPERATION_CONNECT,        .has_peer = true,   .protocol = peer->protocol,
                          .address = peer->address, .port = peer->port, .pid = handover->pid};
    return message_offer(handover->guard,
                         &(Message){MESSAGE_CONNECTION, .attempt = facts,
                                    .texts = {texts, COUNT(texts)}, .fds = {tool, server},
                                    .fd_count = server < 0 ? 1 : 2});
}

static long make_splice(const Notification *notification, void *data)
{
    (void)notification;
    const Splice *splice = data;
    if (getpeername(splice->tool.fd, &(struct sockaddr){0}, &(socklen_t){0}) == 0)
        return -EISCONN;
    if (poll(&(struct pollfd){splice->handover.guard, POLLIN}, 1, 0) > 0) /* it has ended */
        return -ECONNREFUSED;
    Destination own;
    SCOPED_FD int server = splice->handover.is_dialled ? -1 : connect_server(splice);
    if (server < 0 && !splice->handover.is_dialled)
        return server;
    SCOPED_FD int listener = listen_once(splice, &own);
    if (listener < 0)
        return listener;
    /* Or the kernel would put the connect off until the first send. */
    switch_option(splice->tool.fd, SOL_TCP, TCP_FASTOPEN_CONNECT, false);
    long answer = answer_from(connect(splice->tool.fd, &own.any, own.size));
    if (answer && answer != -EINPROGRESS)
        return answer;
    sigset_t all; /* the tool is connected by now, and so cannot start over */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    SCOPED_FD int tool = accept_tool(splice, listener);
    return tool < 0 ? tool : hand_over(&splice->handover, tool, server) ? answer : -ECONNREFUSED;
}

static void release_splice(void *data)
{
    Splice *splice = data;
    socket_close(&splice->tool);
    destination_close(&splice->server);
    arena_free(&splice->arena);
    free(splice);
}

long broker_splice(Jobs *jobs, const Notification *notification, Socket *socket,
                   Destination *destination, Handover handover)
{
    Splice *splice = allocate(sizeof *splice);
    *splice = (Splice){*socket, *destination, handover};
    splice->handover.exe = arena_copy(&splice->arena, handover.exe);
    if (handover.peer.path)
        splice->handover.peer.path = arena_copy(&splice->arena, handover.peer.path);
    take_fd(&socket->fd);
    take_fd(&destination->file);
    return job_start(jobs, notification, (Task){make_splice, release_splice, splice});
}
