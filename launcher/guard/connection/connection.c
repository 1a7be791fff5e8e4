#include "guard/connection/connection.h"

#include <poll.h>

#define MOST_BACKLOG (256 * KIB)
/* A tool may send its last requests and leave, but a long result then ends the connection. */
#define MOST_DROPPED MIB

enum {
    LINGER_MS = 2000
};

void connection_open(Connection *connection, Guard *guard, int tool, int server, const Peer *peer)
{
    *connection = (Connection){guard, {tool}, {server}, .peer = *peer, .exe = ""};
    if (peer->path)
        connection->peer.path = arena_copy(&connection->arena, peer->path);
    for_each(route, guard->plan->routes)
        if (route_leads_to(route, peer))
            list_add(&connection->arena, &connection->routes, *route);
}

/* Nobody reads the server any more, so to wait for it could be to wait for ever. */
void connection_close(Connection *connection)
{
    channel_write(&connection->server);
    channel_close(&connection->server);
    channel_flush(&connection->tool);
    channel_close(&connection->tool);
    arena_free(&connection->arena);
}

static struct pollfd wish_of(const Channel *channel, bool reads)
{
    short events = (short)((reads ? POLLIN : 0) | (channel_backlog(channel) ? POLLOUT : 0));
    return (struct pollfd){events ? channel->fd : -1, events};
}

static bool is_readable(const struct pollfd *event, const Channel *channel)
{
    return (event->events & POLLIN) &&
           ((event->revents & ~POLLOUT) || channel_has_pending(channel));
}

bool channel_keeps_up(const Channel *channel)
{
    return channel_backlog(channel) < MOST_BACKLOG;
}

bool connection_poll(Connection *connection, bool reads_tool, bool reads_server, int timeout_ms)
{
    Channel *tool = &connection->tool;
    Channel *server = &connection->server;
    struct pollfd events[] = {wish_of(server, reads_server && !server->has_ended),
                              wish_of(tool, reads_tool && !tool->has_ended)};
    bool is_ready = is_readable(&events[0], server) || is_readable(&events[1], tool);
    if (events[0].fd < 0 && events[1].fd < 0)
        return false;
    int count = poll(events, COUNT(events), is_ready ? 0 : timeout_ms);
    if (count < 0)
        return errno == EINTR;
    if (is_readable(&events[0], server))
        channel_read(server);
    if (is_readable(&events[1], tool))
        channel_read(tool);
    return count || is_ready;
}

bool connection_wait(Connection *connection, bool wants_tool)
{
    Channel *tool = &connection->tool;
    Channel *server = &connection->server;
    connection->dropped += tool->is_broken ? channel_backlog(tool) : 0;
    channel_write(server);
    channel_write(tool);
    if (server->has_ended || connection->dropped > MOST_DROPPED || (wants_tool && tool->has_ended))
        return false;
    return connection_poll(connection, wants_tool && channel_keeps_up(server),
                           channel_keeps_up(tool), -1);
}

void connection_linger(Connection *connection)
{
    Channel *tool = &connection->tool;
    uint64_t end_us = monotonic_us() + LINGER_MS * UINT64_C(1000);
    channel_close(&connection->server);
    do {
        channel_take(tool, channel_size(tool));
        channel_write(tool);
    } while (monotonic_us() < end_us && connection_poll(connection, true, false, LINGER_MS / 10));
}

void guard_set_trace(Guard *guard, const char *id, const char *traceparent)
{
    snprintf(guard->trace.id.text, sizeof guard->trace.id.text, "%s", id);
    snprintf(guard->trace.traceparent, sizeof guard->trace.traceparent, "%s", traceparent ?: "");
}

Trace guard_trace(Guard *guard)
{
    SCOPED_LOCK(&guard->lock);
    return guard->trace;
}

const char *guard_secret(const Guard *guard, const char *source, const char *name)
{
    const char **login = guard->logins.items;
    for (size_t i = 0; source && name && i + 2 < guard->logins.count; i += 3)
        if (equal(login[i], source) && equal(login[i + 1], name))
            return login[i + 2];
    return NULL;
}

const char *route_password(const Guard *guard, const Route *route)
{
    return guard_secret(guard, route->source, route->secret);
}

bool guard_receive(Guard *guard, int socket, Message *message)
{
    SCOPED_LOCK(&guard->lock);
    return message_receive(socket, message);
}
