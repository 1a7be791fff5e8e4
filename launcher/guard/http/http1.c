#include "guard/http/http1.h"

#include <ctype.h>
#include <sys/socket.h>

#include "guard/http/answers.h"
#include "guard/http/http1_reader.h"

enum {
    HEAD_MS = 10000, /* for a request's head, from its first byte on */
    SMALL_BODY_BYTES = 64 * 1024,
};

/* How far a message has been written. */
typedef struct {
    bool has_head;
    bool is_chunked;
    bool has_ended;
} Written;

typedef struct {
    Connection *connection;
    Exchange exchange;
    Http1Reader request;
    Http1Reader reply;
    Written to_server;
    Written to_tool;
    bool is_last;
    uint64_t head_due_us; /* 0 until it has begun */
} Turn;

void http1_setup(void)
{
    http_parser_set_max_header_size(LARGEST_REPLY_HEAD + LARGEST_REQUEST_HEAD);
}

static void put_field(Channel *to, const char *name, const char *value)
{
    buffer_add_text(&to->out, name);
    buffer_add_text(&to->out, ": ");
    buffer_add_text(&to->out, value);
    buffer_add_text(&to->out, "\r\n");
}

static void put_fields(Channel *to, Fields fields)
{
    for_each(field, fields)
        put_field(to, field->name, field->value);
    buffer_add_text(&to->out, "\r\n");
}

static void put_rest_of_head(Turn *turn, Channel *to, const Flow *flow, const Written *written,
                             bool switches)
{
    if (written->is_chunked)
        put_field(to, "Transfer-Encoding", "chunked");
    else if (flow->length != NO_LENGTH)
        put_field(to, "Content-Length",
                  arena_format(&turn->exchange.arena, "%ju", (uintmax_t)flow->length));
    if (switches)
        put_field(to, "Upgrade", "websocket");
    if (switches || turn->is_last || !turn->request.parser.http_minor)
        put_field(to, "Connection", switches ? "Upgrade" : turn->is_last ? "close" : "keep-alive");
    put_fields(to, flow->fields);
}

static void put_body(Channel *to, Flow *flow, Written *written)
{
    size_t size = flow_size(flow);
    char line[32];
    if (size && written->is_chunked)
        channel_put(to, line, (size_t)snprintf(line, sizeof line, "%zx\r\n", size));
    channel_put(to, flow_take(flow, size), size);
    if (size && written->is_chunked)
        buffer_add_text(&to->out, "\r\n");
    if (flow->has_ended && written->is_chunked && !written->has_ended) {
        buffer_add_text(&to->out, "0\r\n");
        put_fields(to, flow->trailers);
    }
    written->has_ended = flow->has_ended;
}

/* The tool's next request could finish it. */
static bool starts_like_request(const char *body)
{
    body += strspn(body, " \t\r\n");
    while (isalpha((unsigned char)*body))
        body++;
    return !*body || isspace((unsigned char)*body);
}

/* A server that does not read a body takes it for the next request, unless there is to be none. */
static bool may_pass_for_request(const Exchange *exchange)
{
    const Flow *request = &exchange->request;
    return request->has_body && is_restricted(exchange) &&
           (!request->has_ended || starts_like_request(buffer_text(&request->body)) ||
            memmem(buffer_text(&request->body), request->body.size, "HTTP/", strlen("HTTP/")));
}

/* To have seen all of it lets the connection stay open. */
static bool awaits_small_body(const Turn *turn)
{
    const Flow *request = &turn->exchange.request;
    return request->has_body && !request->has_ended && request->length <= SMALL_BODY_BYTES &&
           !turn->request.expects_continue && is_restricted(&turn->exchange);
}

static void write_request(Turn *turn)
{
    Exchange *exchange = &turn->exchange;
    Flow *request = &exchange->request;
    Channel *server = &turn->connection->server;
    if (exchange->state != EXCHANGE_SENT || (!turn->to_server.has_head && awaits_small_body(turn)))
        return;
    if (!turn->to_server.has_head) {
        turn->to_server = (Written){true, request->has_body && request->length == NO_LENGTH};
        turn->is_last = !turn->request.keeps_alive || may_pass_for_request(exchange);
        buffer_add_text(&server->out,
                        arena_format(&exchange->arena, "%s %s HTTP/1.%d\r\n", exchange->method,
                                     exchange->target, turn->request.parser.http_minor > 0));
        put_field(server, "Host", exchange->authority);
        put_rest_of_head(turn, server, request, &turn->to_server, exchange->wants_websocket);
    }
    put_body(server, request, &turn->to_server);
}

static bool has_switched(const Turn *turn)
{
    return turn->exchange.status == HTTP_STATUS_SWITCHING_PROTOCOLS;
}

static void write_reply_head(Turn *turn)
{
    Exchange *exchange = &turn->exchange;
    Channel *tool = &turn->connection->tool;
    bool lacks_length = exchange->reply.has_body && exchange->reply.length == NO_LENGTH;
    turn->to_tool =
        (Written){true, lacks_length && turn->request.parser.http_minor && !has_switched(turn)};
    /* A tool that waits to send its body may never send it. */
    turn->is_last |= exchange->ends_connection || !turn->request.keeps_alive ||
                     turn->request.expects_continue ||
                     (lacks_length && !turn->to_tool.is_chunked) ||
                     (turn->to_server.has_head &&
                      (!turn->reply.keeps_alive || exchange->state == EXCHANGE_ANSWERED));
    buffer_add_text(&tool->out, arena_format(&exchange->arena, "HTTP/1.1 %u %s\r\n",
                                             exchange->status, exchange->reason ?: ""));
    put_rest_of_head(turn, tool, &exchange->reply, &turn->to_tool, has_switched(turn));
}

static void write_reply(Turn *turn)
{
    Exchange *exchange = &turn->exchange;
    Channel *tool = &turn->connection->tool;
    if (exchange->owes_continue && turn->request.expects_continue && !turn->to_tool.has_head) {
        buffer_add_text(&tool->out, "HTTP/1.1 100 Continue\r\n\r\n");
        turn->request.expects_continue = false;
    }
    if (exchange->reply.is_ready && !turn->to_tool.has_head)
        write_reply_head(turn);
    if (turn->to_tool.has_head)
        put_body(tool, &exchange->reply, &turn->to_tool);
}

/* Each of these two returns whether the turn can go on. */

static bool read_request(Turn *turn)
{
    Http1Reader *reader = &turn->request;
    Exchange *exchange = &turn->exchange;
    http1_read(reader, &turn->connection->tool);
    if (reader->has_begun && !reader->has_head && !reader->fault) {
        turn->head_due_us = turn->head_due_us ?: monotonic_us() + HEAD_MS * UINT64_C(1000);
        reader->fault_status = HTTP_STATUS_REQUEST_TIMEOUT;
        reader->fault =
            monotonic_us() < turn->head_due_us ? NULL : "its head has taken more than 10 seconds";
    }
    if (reader->fault && !turn->to_tool.has_head)
        answer_malformed(exchange, reader->fault_status, reader->fault);
    if (reader->fault)
        write_reply(turn);
    return !reader->fault;
}

static bool read_reply(Turn *turn)
{
    Http1Reader *reader = &turn->reply;
    Exchange *exchange = &turn->exchange;
    Channel *server = &turn->connection->server;
    if (!turn->to_server.has_head) /* an idle connection that the server ends, or talks on */
        return exchange->state == EXCHANGE_ANSWERED || exchange->upstream->failure ||
               (!server->has_ended && !channel_size(server));
    if (exchange->state == EXCHANGE_SENT)
        http1_read(reader, server);
    if (reader->fault && !exchange->reply.is_ready)
        answer_failure(
            exchange, "malformed",
            arena_format(&exchange->arena, "the server's cannot be read, since %s", reader->fault));
    exchange->is_broken |= exchange->state == EXCHANGE_SENT && !reader->has_ended &&
                           (reader->fault || server->has_ended);
    return !exchange->is_broken;
}

static int patience_ms(const Turn *turn)
{
    return !turn->head_due_us || turn->request.has_head ? -1 : ms_until(turn->head_due_us);
}

/* A tool that has ended only its sending still gets its reply. */
static bool await_more(Turn *turn)
{
    Channel *tool = &turn->connection->tool;
    Channel *server = &turn->connection->server;
    if (tool->is_broken || tool->is_cut || (tool->has_ended && !turn->request.has_ended))
        return false;
    if (tool->has_ended && !channel_size(tool) && !channel_backlog(server))
        shutdown(server->fd, SHUT_WR);
    int patience = patience_ms(turn);
    return connection_poll(turn->connection,
                           channel_keeps_up(server) && channel_size(tool) < LARGEST_REQUEST_HEAD,
                           channel_keeps_up(tool) && !turn->reply.has_ended, patience) ||
           patience >= 0;
}

/* Returns whether the exchange has come to its end. */
static bool take_turn(Turn *turn)
{
    Channel *tool = &turn->connection->tool;
    Channel *server = &turn->connection->server;
    do {
        if (!read_request(turn))
            return false;
        write_request(turn);
        if (channel_backlog(server))
            channel_write(server);
        bool goes_on = read_reply(turn);
        write_reply(turn);
        channel_write(tool);
        if (!goes_on)
            return false;
        if (turn->request.has_ended && (turn->to_tool.has_ended || has_switched(turn)))
            return true;
        if (turn->to_tool.has_ended && (turn->is_last || server->is_broken))
            return false;
    } while (await_more(turn));
    return false;
}

static void relay_websocket(Turn *turn)
{
    Connection *connection = turn->connection;
    Channel *server = &connection->server;
    do {
        channel_pass(&connection->tool, server, channel_size(&connection->tool));
        exchange_reply_data(&turn->exchange, channel_data(server), channel_size(server));
        channel_take(server, channel_size(server));
        put_body(&connection->tool, &turn->exchange.reply, &turn->to_tool);
    } while (!turn->exchange.is_broken && connection_wait(connection, true));
}

void http1_serve(Upstream *upstream)
{
    Connection *connection = upstream->connection;
    Turn turn = {0};
    for (bool goes_on = true; goes_on;) {
        turn = (Turn){connection, {upstream}, turn.request, turn.reply};
        http1_reader_start(&turn.request, &turn.exchange, HTTP_REQUEST);
        http1_reader_start(&turn.reply, &turn.exchange, HTTP_RESPONSE);
        bool is_whole = take_turn(&turn);
        if (is_whole && has_switched(&turn))
            relay_websocket(&turn);
        /* What a server sends after its reply is no answer to the next request. */
        goes_on = is_whole && !turn.is_last && !channel_size(&connection->server);
        connection->tool.is_cut |= turn.exchange.is_broken && !turn.to_tool.is_chunked &&
                                   turn.exchange.reply.length == NO_LENGTH;
        exchange_close(&turn.exchange);
        if (goes_on && !channel_keeps_up(&connection->tool))
            channel_flush(&connection->tool);
    }
    if (turn.to_tool.has_head && (!turn.request.has_ended || channel_size(&connection->tool)))
        connection_linger(connection);
    http1_reader_free(&turn.request);
    http1_reader_free(&turn.reply);
}
