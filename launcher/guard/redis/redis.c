#include "guard/redis/redis.h"

#include <poll.h>
#include <sys/socket.h>

#include "guard/connection/tls.h"
#include "guard/redis/session.h"

enum {
    TLS_HANDSHAKE = 0x16 /* a client's first byte */
};

/* An inline command could be any protocol's. */
bool redis_begins_with(Bytes start)
{
    Header header;
    return header_read(&start, &header) == PARSE_DONE && header.type == '*' && header.count &&
           (!start.size || *start.data == '$');
}

/* It leaves the byte for the handshake to read. */
static bool tool_speaks_tls(const Connection *connection)
{
    const Channel *tool = &connection->tool;
    if (channel_size(tool))
        return false;
    char first = 0;
    struct msghdr message = {.msg_iov = &(struct iovec){&first, 1}, .msg_iovlen = 1};
    while (recvmsg(tool->fd, &message, MSG_PEEK) < 0 && (errno == EAGAIN || errno == EINTR))
        poll(&(struct pollfd){tool->fd, POLLIN}, 1, -1);
    return first == TLS_HANDSHAKE;
}

/* To close with bytes unread would reset the connection, and the tool could miss the error. */
static void end_with(Relay *relay, const char *error)
{
    Channel *tool = &relay->connection->tool;
    relay_settle(relay);
    relay_answer(relay, '-', error);
    channel_close(&relay->connection->server);
    channel_flush(tool);
    shutdown(tool->fd, SHUT_WR);
    while (!tool->has_ended) {
        channel_take(tool, channel_size(tool));
        if (!channel_read(tool))
            poll(&(struct pollfd){tool->fd, POLLIN}, 1, -1);
    }
}

/* A tool may speak plainly to a guard that has TLS with the server, but not the other way round. */
static bool start_tls(Relay *relay)
{
    Connection *connection = relay->connection;
    Arena *arena = &connection->arena;
    const Route *route = tls_strictest_route(connection);
    const char *server = route_target(arena, route, &connection->peer);
    bool has_tls = route->endpoint.service.tls >= TLS_REQUIRE;
    const char *fault = has_tls ? tls_connect_server(connection, route) : NULL;
    if (tool_speaks_tls(connection)) {
        if (!has_tls)
            record_refusal(connection, (Refusal){OPERATION_CONNECT, server,
                                                 .hint = "the tool speaks TLS there; write the "
                                                         "endpoint as rediss://HOST:PORT",
                                                 .line = route->endpoint.line});
        if (!has_tls || tls_accept_tool(connection))
            return false;
    }
    if (fault)
        end_with(relay, arena_format(arena,
                                     "ERR Reach's guard has no TLS connection to %s: %s. Check the "
                                     "endpoint's host, and name the server's authority with "
                                     "?sslrootcert=FILE",
                                     server, fault));
    return !fault;
}

static void serve_commands(Login *login)
{
    Relay *relay = login->relay;
    Channel *tool = &relay->connection->tool;
    Lookup lookup = {relay, peer_text(&relay->connection->arena, &relay->connection->peer)};
    SCOPED(command_reader_free) CommandReader reader = {0};
    while (!relay->has_stopped) {
        Words words;
        bool is_full = relay_is_full(relay);
        Parse parse = is_full ? PARSE_PARTIAL : command_read(&reader, tool, &words);
        /* As the server does, so that the body of a misled HTTP request is not run. */
        if (parse == PARSE_DONE && (word_is(words, 0, "POST") || word_is(words, 0, "Host:"))) {
            parse = PARSE_FAILED;
            reader.fault = "this endpoint is Redis, and takes no HTTP";
        }
        if (parse == PARSE_FAILED) {
            end_with(relay, arena_format(&relay->connection->arena, "ERR Protocol error: %s",
                                         reader.fault));
            return;
        }
        if (parse == PARSE_DONE)
            session_take(login, &lookup, words);
        else if (tool->has_ended && !is_full)
            break;
        else
            relay_wait(relay);
    }
    relay->has_sent_all = true;
    relay_settle(relay);
}

void redis_serve(Connection *connection)
{
    SCOPED(relay_free) Relay relay = {connection};
    SCOPED(login_forget) Login login = {&relay};
    relay.rules = &login.scope.rules;
    if (start_tls(&relay))
        serve_commands(&login);
}
