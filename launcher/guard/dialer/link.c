#include "guard/dialer/link.h"

#include <http_parser.h>

#include "base/base64.h"

enum {
    PROXY_MS = 60000
};

typedef struct Waiter {
    struct Waiter *next;
    DialReply reply;
    int fd;
    bool is_answered;
} Waiter;

/* One of the threads that wait reads the replies for all. */
typedef struct Dialer {
    int socket;
    pthread_mutex_t lock;
    pthread_cond_t has_changed;
    Waiter *waiters;
    uint64_t tickets;
    bool has_reader;
} Dialer;

bool dialer_open(Guard *guard, Error *error)
{
    static Dialer dialer = {-1, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    bool is_needed = guard->plan->opens_network;
    for_each(route, guard->plan->routes)
        is_needed |= endpoint_is_dialled(&route->endpoint);
    guard->dialer = &dialer;
    return !is_needed || (dialer.socket = dialer_start(guard->plan)) >= 0 ||
           fail(error, REASON_PROTECTION_UNAVAILABLE,
                "requests: the guard cannot start its dialer: %m; raise the limit on processes, "
                "memory or descriptors");
}

/* Where the dialer has gone, the reader keeps the failure that it began with. */
static void read_reply(Dialer *dialer, Waiter *reader)
{
    DialReply reply;
    SCOPED_FD int fd = -1;
    dialer->has_reader = true;
    pthread_mutex_unlock(&dialer->lock);
    bool has_come = receive_with_fds(dialer->socket, &reply, sizeof reply, &fd, 1);
    pthread_mutex_lock(&dialer->lock);
    reader->is_answered |= !has_come;
    for (Waiter *waiter = dialer->waiters; has_come && waiter; waiter = waiter->next)
        if (waiter->reply.ticket == reply.ticket)
            *waiter = (Waiter){waiter->next, reply, take_fd(&fd), true};
    dialer->has_reader = false;
    pthread_cond_broadcast(&dialer->has_changed);
}

static DialReply ask_dialer(Dialer *dialer, DialRequest request, int *fd)
{
    SCOPED_LOCK(&dialer->lock);
    request.ticket = ++dialer->tickets;
    Waiter own = {
        dialer->waiters, {request.ticket, DIAL_FAILED, "the guard's dialer has ended"}, -1};
    dialer->waiters = &own;
    pthread_mutex_unlock(&dialer->lock);
    bool is_sent = write_all(dialer->socket, &request, sizeof request);
    pthread_mutex_lock(&dialer->lock);
    while (is_sent && !own.is_answered)
        if (dialer->has_reader)
            pthread_cond_wait(&dialer->has_changed, &dialer->lock);
        else
            read_reply(dialer, &own);
    Waiter **link = &dialer->waiters;
    while (*link != &own)
        link = &(*link)->next;
    *link = own.next;
    *fd = own.fd;
    own.reply.detail[sizeof own.reply.detail - 1] = '\0';
    return own.reply;
}

static int end_at_head(http_parser *parser)
{
    *(bool *)parser->data = true;
    return 2; /* what follows is no HTTP */
}

/* Returns the proxy's status, or 0. */
static unsigned open_tunnel(Connection *connection, const Site *site)
{
    static const http_parser_settings SETTINGS = {.on_headers_complete = end_at_head};
    SCOPED(arena_free) Arena arena = {0};
    Channel *proxy = &connection->server;
    const char *login = connection->guard->proxy_login;
    const char *host = host_with_port(&arena, site->host, site->port);
    buffer_add_text(&proxy->out,
                    arena_format(&arena, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", host, host));
    if (login)
        buffer_add_text(&proxy->out, arena_format(&arena, "Proxy-Authorization: Basic %s\r\n",
                                                  base64_of(&arena, login, strlen(login))));
    buffer_add_text(&proxy->out, "\r\n");
    channel_flush(proxy);

    bool has_head = false;
    http_parser parser = {.data = &has_head};
    http_parser_init(&parser, HTTP_RESPONSE);
    while (!has_head && !parser.http_errno && connection_poll(connection, false, true, PROXY_MS))
        if (channel_size(proxy))
            channel_take(proxy, http_parser_execute(&parser, &SETTINGS, channel_data(proxy),
                                                    channel_size(proxy)));
    return has_head ? parser.status_code : 0;
}

DialReply dial_server(Connection *connection, const Site *site, bool is_for_tls)
{
    const Peer *peer = &connection->peer;
    if (connection->server.fd >= 0)
        return (DialReply){.outcome = peer->protocol == PROTOCOL_UNIX ||
                                              address_is_loopback(&peer->address)
                                          ? DIALLED_THIS_MACHINE
                                          : DIALLED_SERVER};
    DialRequest request = {0, site->protocol, site->port, is_for_tls};
    if (snprintf(request.host, sizeof request.host, "%s", site->host) >= LONGEST_SITE)
        return (DialReply){0, DIAL_FAILED, "its path is longer than 255 bytes"};
    connection->server = (Channel){-1};
    DialReply reply = ask_dialer(connection->guard->dialer, request, &connection->server.fd);
    if (!dial_has_failed(&reply) && connection->server.fd < 0)
        return (DialReply){0, DIAL_FAILED, "the guard has run out of descriptors"};
    unsigned status =
        reply.outcome == DIALLED_PROXY ? open_tunnel(connection, site) : HTTP_STATUS_OK;
    if (status / 100 == 2)
        return reply;
    reply.outcome = DIAL_FAILED;
    snprintf(reply.detail, sizeof reply.detail,
             status ? "the proxy in $HTTPS_PROXY has answered with the status %u"
                    : "the proxy in $HTTPS_PROXY has not answered in HTTP",
             status);
    return reply;
}

const char *dial_refusal_hint(Arena *arena, const DialReply *reply)
{
    return arena_format(
        arena,
        "a wildcard leads only to public addresses, and this name is at %s; declare "
        "the name itself, or that address or its range beside the wildcard",
        reply->detail);
}
