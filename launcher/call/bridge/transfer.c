#include "call/bridge/transfer.h"

#include <http_parser.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"
#include "base/version.h"
#include "call/bridge/failures.h"
#include "policy/manifest/headers.h"

#define LARGEST_MESSAGE (64 * MIB)

enum {
    LINGER_US = 200000, /* for a stream to end after its answer */
    RETRY_MS = 1000,
    SHORTEST_RETRY_MS = 100,
    LOGGED_BYTES = 500,
};

static long status_of(const Transfer *transfer)
{
    long status = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static const char *header_of(const Transfer *transfer, const char *name)
{
    struct curl_header *header;
    return curl_easy_header(transfer->curl, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK
               ? header->value
               : NULL;
}

static bool is_request(const Transfer *transfer)
{
    return transfer->message.method && transfer->message.id.start;
}

static bool is_stream(const Transfer *transfer)
{
    return status_of(transfer) == HTTP_STATUS_OK &&
           strcasestr(header_of(transfer, "Content-Type") ?: "", "text/event-stream");
}

/* The text is valid JSON, so none of its line ends is inside a string. */
static void print_message(Buffer *text)
{
    for (char *at = text->data; (at = strpbrk(at, "\r\n"));)
        *at = ' ';
    buffer_add_text(text, "\n");
    write_all(STDOUT_FILENO, text->data, text->size);
}

/* The answer waits for the reply's end, by which the guard has the outcome for the record. */
static void take_message(void *context, Buffer *text)
{
    Transfer *transfer = context;
    const json_t *request = transfer->message.whole;
    SCOPED(server_message_free) ServerMessage message = server_message_read(text->data, text->size);
    if (message.method && !equal(message.method, BRIDGE_FAILED))
        return print_message(text);
    if (message.method || transfer->answer.size ||
        !json_equal(json_object_get(message.whole, "id"), json_object_get(request, "id")))
        return;
    session_learn(transfer->session, request, json_object_get(message.whole, "result"),
                  header_of(transfer, "Mcp-Session-Id"));
    buffer_move(&transfer->answer, text);
    transfer->due_us = monotonic_us() + LINGER_US;
}

static size_t on_body(const char *bytes, size_t one, size_t size, void *context)
{
    (void)one;
    Transfer *transfer = context;
    if (!is_request(transfer))
        return is_stream(transfer) ? 0 : size;
    if (is_stream(transfer))
        event_stream_read(&transfer->events, bytes, size, take_message, transfer);
    else
        buffer_add(&transfer->body, bytes, size);
    transfer->is_too_large =
        transfer->body.size + event_stream_held(&transfer->events) > LARGEST_MESSAGE;
    return transfer->is_too_large ? 0 : size;
}

/* libcurl sends a request again where a connection that it has used before ends without a reply. */
static int before_sending(void *context, const char *peer, const char *own, int peer_port,
                          int own_port)
{
    (void)peer, (void)own, (void)peer_port, (void)own_port;
    Transfer *transfer = context;
    bool is_repeat = transfer->was_sent && !transfer->is_resumed &&
                     equal(transfer->message.method ?: "", "tools/call");
    transfer->was_sent = true;
    return is_repeat ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

static void set_headers(Transfer *transfer, const json_t *message)
{
    SCOPED(arena_free) Arena arena = {0};
    Strings headers = session_headers(&arena, transfer->session, message);
    list_add(&arena, &headers, "Expect:");
    if (transfer->is_resumed)
        list_add(&arena, &headers,
                 arena_format(&arena, "Last-Event-ID: %s", transfer->events.last_id.data));
    curl_slist_free_all(transfer->headers);
    transfer->headers = NULL;
    for_each(header, headers)
        transfer->headers = allocated(curl_slist_append(transfer->headers, *header));
    curl_easy_setopt(transfer->curl, CURLOPT_HTTPHEADER, transfer->headers);
}

/* The guard takes the host's proxy. With HTTP/1, to close a request is to close its connection,
 * which every server and proxy notices. */
static Transfer *prepare(Session *session)
{
    Transfer *transfer = allocate(sizeof *transfer);
    CURL *curl = allocated(curl_easy_init());
    *transfer = (Transfer){.session = session, curl, .events.retry_ms = RETRY_MS};
    curl_easy_setopt(curl, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(curl, CURLOPT_URL, session->url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "reach/" REACH_VERSION);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, before_sending);
    curl_easy_setopt(curl, CURLOPT_PREREQDATA, transfer);
    if (getenv("SSL_CERT_FILE"))
        curl_easy_setopt(curl, CURLOPT_CAINFO, getenv("SSL_CERT_FILE"));
    return transfer;
}

Transfer *transfer_make(Session *session, const char *line, size_t size)
{
    Transfer *transfer = prepare(session);
    buffer_add(&transfer->line, line, size);
    transfer->message = server_message_read(transfer->line.data, size);
    if (!transfer->message.whole) {
        transfer_free(transfer);
        return NULL;
    }
    set_headers(transfer, transfer->message.whole);
    curl_easy_setopt(transfer->curl, CURLOPT_POSTFIELDS, transfer->line.data);
    return transfer;
}

/* A server may close a stream at any time, and give the rest to a GET that names its last event. */
static bool plan_resumption(Transfer *transfer)
{
    if (!is_stream(transfer) || transfer->is_too_large || !transfer->session->version ||
        !fits_header(buffer_text(&transfer->events.last_id)))
        return false;
    event_stream_cut(&transfer->events);
    transfer->is_resumed = true;
    transfer->due_us =
        monotonic_us() + MAX(transfer->events.retry_ms, SHORTEST_RETRY_MS) * UINT64_C(1000);
    set_headers(transfer, NULL);
    curl_easy_setopt(transfer->curl, CURLOPT_HTTPGET, 1L);
    return true;
}

/* Revision 2026-07-28 gives JSON-RPC's errors a status too. So it refuses the handshake, and may
 * not name the request then. */
static void take_body(Transfer *transfer)
{
    Buffer *body = &transfer->body;
    long status = status_of(transfer);
    if (status == HTTP_STATUS_OK ||
        (status == HTTP_STATUS_BAD_REQUEST && transfer->session->version))
        return take_message(transfer, body);
    SCOPED(server_message_free) ServerMessage reply = server_message_read(body->data, body->size);
    json_t *error = json_object_get(reply.whole, "error");
    if (!error || transfer->session->version ||
        (status != HTTP_STATUS_BAD_REQUEST && status != HTTP_STATUS_NOT_FOUND))
        return;
    server_response_write(&transfer->answer, transfer->message.id,
                          json_pack("{sO}", "error", error));
    buffer_cut(&transfer->answer, transfer->answer.size - 1);
}

static bool differs_by_slash(Arena *arena, const char *a, const char *b)
{
    return equal(a, arena_format(arena, "%s/", b)) || equal(b, arena_format(arena, "%s/", a));
}

static Failure failure_for(Arena *arena, const Transfer *transfer, CURLcode code)
{
    const char *location = NULL;
    curl_easy_getinfo(transfer->curl, CURLINFO_REDIRECT_URL, &location);
    Failure failure = failure_of(
        arena, (HttpEnding){status_of(transfer),
                            code == CURLE_ABORTED_BY_CALLBACK ? "the connection was closed"
                            : code                            ? curl_easy_strerror(code)
                                                              : NULL,
                            header_of(transfer, GUARD_HEADER), buffer_text(&transfer->body),
                            transfer->was_sent, transfer->session->id, transfer->is_too_large,
                            differs_by_slash(arena, location ?: "", transfer->session->url)});
    if (location)
        print_line(stderr, "Location: %.*s", LOGGED_BYTES, location);
    else if (transfer->body.size && !header_of(transfer, GUARD_HEADER))
        print_line(stderr, "%.*s", LOGGED_BYTES, transfer->body.data);
    if (transfer->is_resumed) {
        failure.text = "has broken off its reply, and would not resume it; check that it is up";
        failure.may_have_run = true;
    }
    return failure;
}

bool transfer_end(Transfer *transfer, CURLcode code)
{
    if (!is_request(transfer)) /* the next request shows what is wrong */
        return true;
    if (transfer->body.size && code == CURLE_OK)
        take_body(transfer);
    if (transfer->answer.size) {
        print_message(&transfer->answer);
        return true;
    }
    if (plan_resumption(transfer))
        return false;
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(buffer_free) Buffer line = {0};
    Failure failure = failure_for(&arena, transfer, code);
    if (failure.ends_session)
        transfer->session->id = NULL;
    server_request_write(&line,
                         (ServerRequest){NULL, BRIDGE_FAILED,
                                         json_pack("{so sb}", "text", json_name(failure.text),
                                                   "may_have_run", failure.may_have_run)});
    write_all(STDOUT_FILENO, line.data, line.size);
    return true;
}

void transfer_free(Transfer *transfer)
{
    curl_easy_cleanup(transfer->curl);
    curl_slist_free_all(transfer->headers);
    server_message_free(&transfer->message);
    buffer_free(&transfer->line);
    buffer_free(&transfer->body);
    buffer_free(&transfer->answer);
    event_stream_free(&transfer->events);
    free(transfer);
}

Transfer *transfer_make_delete(Session *session)
{
    Transfer *transfer = prepare(session);
    set_headers(transfer, NULL);
    curl_easy_setopt(transfer->curl, CURLOPT_CUSTOMREQUEST, "DELETE");
    return transfer;
}
