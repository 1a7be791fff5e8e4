#include "server/protocol/exchange.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "server/protocol/wire.h"

enum {
    CONNECT_TIMEOUT_S = 10
};

bool socket_address(const char *path, struct sockaddr_un *address, Error *error)
{
    *address = (struct sockaddr_un){AF_UNIX};
    return (size_t)snprintf(address->sun_path, sizeof address->sun_path, "%s", path) <
               sizeof address->sun_path ||
           fail(error, REASON_USAGE,
                "the socket %.200s is longer than the limit of %zu bytes; choose a shorter path",
                path, sizeof address->sun_path - 1);
}

Exchange exchange_on(int fd, const Error *failure)
{
    if (fd < 0)
        return (Exchange){fd, .is_over = true, .failure = *failure};
    fcntl(fd, F_SETFL, O_NONBLOCK);
    return (Exchange){fd};
}

static int connect_to(const char *path, Error *error)
{
    struct sockaddr_un address;
    if (!socket_address(path, &address, error))
        return -1;
    SCOPED_FD int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){CONNECT_TIMEOUT_S},
               sizeof(struct timeval));
    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return take_fd(&fd);
    error_set(error, REASON_SIDECAR_UNAVAILABLE, 0, "cannot reach the sidecar at %s: %m; %s", path,
              errno == EACCES ? "have this user let into its folder"
                              : "start `reach serve` there, or correct --socket or $REACH_SOCKET");
    return -1;
}

Exchange exchange_with_sidecar(const char *socket_path, const ClientRequest *request)
{
    Error failure;
    Exchange exchange = exchange_on(connect_to(socket_path, &failure), &failure);
    client_request_write(request, &exchange.unsent);
    return exchange;
}

struct pollfd exchange_pollfd(const Exchange *exchange)
{
    return (struct pollfd){exchange->fd, exchange->unsent.size ? POLLIN | POLLOUT : POLLIN};
}

/* A server that stops reading has said why. */
static void send_more(Exchange *exchange)
{
    Buffer *unsent = &exchange->unsent;
    ssize_t sent = send(exchange->fd, unsent->data + exchange->sent, unsent->size - exchange->sent,
                        MSG_NOSIGNAL);
    if (sent < 0 ? errno != EAGAIN : (exchange->sent += (size_t)sent) == unsent->size)
        buffer_free(unsent);
}

static void take_event(Exchange *exchange, json_t *event)
{
    const char *kind = json_text_at(event, "event");
    exchange->is_ready = exchange->is_ready || equal(kind, WIRE_READY);
    if (equal(kind, WIRE_WAITING))
        snprintf(exchange->awaited, sizeof exchange->awaited, "%s",
                 json_text_at(event, "approval_id"));
    if (equal(kind, WIRE_PROGRESS)) {
        exchange->reports = exchange->reports ?: json_array();
        json_array_append(exchange->reports, event);
    }
    if (equal(kind, WIRE_REQUEST) && !exchange->asked)
        exchange->asked = json_incref(json_object_get(event, "request"));
    if (equal(kind, WIRE_DONE))
        exchange->done = json_incref(event);
    if ((exchange->is_over = equal(kind, WIRE_ERROR)))
        error_set(&exchange->failure,
                  reason_named(json_text_at(event, "reason"), REASON_SIDECAR_UNAVAILABLE), 0, "%s",
                  json_text_at(event, "message"));
}

static void take_events(Exchange *exchange)
{
    Buffer *received = &exchange->received;
    const char *end;
    while (!exchange->done && !exchange->is_over &&
           (end = memchr(buffer_text(received), '\n', received->size))) {
        size_t size = (size_t)(end - received->data) + 1;
        SCOPED_JSON json_t *event = json_loadb(received->data, size, 0, NULL);
        buffer_drop(received, size);
        take_event(exchange, event);
    }
}

static void take_output(Exchange *exchange)
{
    CallOutput *printed = &exchange->printed;
    size_t ends[COUNT(WIRE_SIZES) + 1] = {0};
    for (size_t i = 0; i < COUNT(WIRE_SIZES); i++)
        if (__builtin_add_overflow(ends[i], json_count_at(exchange->done, WIRE_SIZES[i]),
                                   &ends[i + 1]) ||
            ends[i + 1] > exchange->received.size)
            return;
    for (size_t i = 0; i < COUNT(WIRE_SIZES); i++)
        buffer_add(wire_part(printed, i), buffer_text(&exchange->received) + ends[i],
                   ends[i + 1] - ends[i]);
    buffer_free(&exchange->received);
    printed->exit_status = (int)json_count_at(exchange->done, "exit_status");
    snprintf(printed->id.text, sizeof printed->id.text, "%s",
             json_text_at(exchange->done, "reach_id"));
    exchange->is_over = true;
}

void exchange_advance(Exchange *exchange)
{
    if (exchange->unsent.size)
        send_more(exchange);
    ssize_t got = buffer_read(&exchange->received, exchange->fd);
    bool has_ended = got == 0 || (got < 0 && errno != EAGAIN);
    take_events(exchange);
    if (exchange->done)
        take_output(exchange);
    if (exchange->is_over || !has_ended)
        return;
    exchange->is_over = true;
    if (exchange->is_ready)
        error_set(&exchange->failure, REASON_OUTCOME_UNKNOWN, 0,
                  "the server's process ended before its reply, and the tool may have run; find "
                  "the call with `reach audit list` before you repeat it");
    else
        error_set(&exchange->failure, REASON_SIDECAR_UNAVAILABLE, 0,
                  "the server hung up before anything ran; see its log, and try again");
}

void exchange_answer(Exchange *exchange, json_t *answer)
{
    exchange->sent = 0;
    buffer_add_json(&exchange->unsent, answer);
    json_decref(answer);
}

void exchange_free(Exchange *exchange)
{
    close_fd(&exchange->fd);
    buffer_free(&exchange->unsent);
    buffer_free(&exchange->received);
    json_decref(exchange->done);
    json_decref(exchange->reports);
    json_decref(exchange->asked);
    call_output_free(&exchange->printed);
    *exchange = (Exchange){-1};
}
