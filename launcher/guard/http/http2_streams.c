#include "guard/http/http2_streams.h"

#include <sys/param.h>

/* Of refused streams over the GOAWAY. curl 7 fails those that it has not yet sent again, once it
 * finds that the connection has nothing left to do. Other clients need the GOAWAY first.
 * It has to last until curl gets its turn on a busy machine. */
#define HEAD_START_US 1000000

typedef LIST(nghttp2_nv) Pairs;

/* nghttp2 copies each, with its name in lower case. */
static void add_pair(Arena *arena, Pairs *pairs, const char *name, const char *value)
{
    list_add(arena, pairs,
             (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value)});
}

static void add_fields(Arena *arena, Pairs *pairs, Fields fields)
{
    for_each(field, fields)
        add_pair(arena, pairs, field->name, field->value);
}

static void add_length(Arena *arena, Pairs *pairs, const Flow *flow)
{
    if (flow->length != NO_LENGTH)
        add_pair(arena, pairs, "content-length",
                 arena_format(arena, "%ju", (uintmax_t)flow->length));
}

static ssize_t give_body(nghttp2_session *session, int32_t id, uint8_t *room, size_t most,
                         uint32_t *flags, nghttp2_data_source *source, void *context)
{
    Relay *relay = context;
    Stream *stream = source->ptr;
    Exchange *exchange = &stream->exchange;
    bool is_reply = session == relay->tool;
    Flow *flow = is_reply ? &exchange->reply : &exchange->request;
    Half *sender = is_reply ? &stream->server : &stream->tool;
    size_t size = MIN(most, flow_size(flow));
    memcpy(room, flow_take(flow, size), size);
    if (sender->owed > flow_size(flow)) {
        nghttp2_session_consume_stream(is_reply ? relay->server : relay->tool, sender->id,
                                       sender->owed - flow_size(flow));
        sender->owed = flow_size(flow);
    }
    if (flow_size(flow) || !flow->has_ended)
        return size ? (ssize_t)size : NGHTTP2_ERR_DEFERRED;
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    Pairs trailers = {0};
    add_fields(&exchange->arena, &trailers, flow->trailers);
    if (trailers.count && nghttp2_submit_trailer(session, id, trailers.items, trailers.count) == 0)
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
    return (ssize_t)size;
}

static bool is_head_alone(const Flow *flow)
{
    return flow->has_ended && !flow_size(flow) && !flow->trailers.count;
}

static void submit_request(Relay *relay, Stream *stream)
{
    Exchange *exchange = &stream->exchange;
    Arena *arena = &exchange->arena;
    Pairs pairs = {0};
    add_pair(arena, &pairs, ":method", exchange->method);
    add_pair(arena, &pairs, ":scheme", relay->upstream->is_tls ? "https" : "http");
    add_pair(arena, &pairs, ":authority", exchange->authority);
    add_pair(arena, &pairs, ":path", exchange->target);
    add_length(arena, &pairs, &exchange->request);
    add_fields(arena, &pairs, exchange->request.fields);
    if (stream->wants_trailers)
        add_pair(arena, &pairs, "te", "trailers");
    stream->server.id = nghttp2_submit_request(
        relay->server, NULL, pairs.items, pairs.count,
        is_head_alone(&exchange->request) ? NULL
                                          : &(nghttp2_data_provider){{.ptr = stream}, give_body},
        stream);
    stream->server.is_open = stream->server.id > 0;
    if (!stream->server.is_open)
        stream_reset(relay, stream, NGHTTP2_REFUSED_STREAM);
}

static void submit_reply(Relay *relay, Stream *stream)
{
    Exchange *exchange = &stream->exchange;
    Arena *arena = &exchange->arena;
    Pairs pairs = {0};
    add_pair(arena, &pairs, ":status", arena_format(arena, "%u", exchange->status));
    if (!is_grpc(exchange->reply.fields) || exchange->state == EXCHANGE_SENT)
        add_length(arena, &pairs, &exchange->reply);
    add_fields(arena, &pairs, exchange->reply.fields);
    stream->has_reply_head = true;
    nghttp2_submit_response(relay->tool, stream->tool.id, pairs.items, pairs.count,
                            is_head_alone(&exchange->reply)
                                ? NULL
                                : &(nghttp2_data_provider){{.ptr = stream}, give_body});
    relay->last_answered = MAX(relay->last_answered, stream->tool.id);
    if (exchange->ends_connection && relay->upstream->failure)
        relay_go_away(relay, INT32_MAX, NGHTTP2_NO_ERROR);
}

void relay_go_away(Relay *relay, int32_t servers_last, uint32_t code)
{
    int32_t last = relay->last_answered;
    for (const Stream *stream = relay->streams; stream; stream = stream->next)
        if (stream->server.id > 0 && stream->server.id <= servers_last)
            last = MAX(last, stream->tool.id);
    if (last >= relay->last_served)
        return;
    relay->last_served = last;
    relay->leaving_code = code;
    relay->leaves_us = monotonic_us() + (relay->is_curl_7 ? HEAD_START_US : 0);
    for (Stream *stream = relay->streams; stream; stream = stream->next)
        if (stream->tool.id > last)
            stream_reset(relay, stream, NGHTTP2_REFUSED_STREAM);
}

int relay_leave_if_due(Relay *relay)
{
    int wait_ms = relay->leaves_us ? ms_until(relay->leaves_us) : -1;
    if (wait_ms)
        return wait_ms;
    nghttp2_submit_goaway(relay->tool, NGHTTP2_FLAG_NONE, relay->last_served, relay->leaving_code,
                          NULL, 0);
    relay->leaves_us = 0;
    return -1;
}

void stream_reset(Relay *relay, Stream *stream, uint32_t code)
{
    bool needs_reset = stream->tool.id <= relay->last_served || relay->is_curl_7;
    if (stream->tool.is_open && !stream->is_reset && needs_reset)
        nghttp2_submit_rst_stream(relay->tool, NGHTTP2_FLAG_NONE, stream->tool.id, code);
    if (stream->server.is_open && !stream->is_reset)
        nghttp2_submit_rst_stream(relay->server, NGHTTP2_FLAG_NONE, stream->server.id,
                                  NGHTTP2_CANCEL);
    stream->is_reset = true;
}

/* Bytes that are held to be judged or scrubbed, or are dropped, wait for no reader. */
static void give_back(nghttp2_session *session, Half *half, bool is_due)
{
    if (is_due && half->owed)
        nghttp2_session_consume_stream(session, half->id, half->owed);
    half->owed = is_due ? 0 : half->owed;
}

void stream_advance(Relay *relay, Stream *stream)
{
    Exchange *exchange = &stream->exchange;
    Flow *request = &exchange->request;
    if (exchange->is_broken)
        stream_reset(relay, stream, NGHTTP2_INTERNAL_ERROR);
    if (stream->is_reset)
        return;
    bool is_waiting = exchange->state == EXCHANGE_SENT && !stream->server.id;
    relay->wants_server |= is_waiting;
    if (is_waiting && relay->server_speaks)
        submit_request(relay, stream);
    else if (stream->server.is_open && exchange->state == EXCHANGE_ANSWERED)
        nghttp2_submit_rst_stream(relay->server, NGHTTP2_FLAG_NONE, stream->server.id,
                                  NGHTTP2_CANCEL);
    else if (stream->server.is_open)
        nghttp2_session_resume_data(relay->server, stream->server.id);
    else if (stream->server.id || exchange->state == EXCHANGE_ANSWERED)
        flow_take(request, flow_size(request));

    if (exchange->owes_continue && !exchange->reply.is_ready)
        nghttp2_submit_headers(relay->tool, NGHTTP2_FLAG_NONE, stream->tool.id, NULL,
                               &(nghttp2_nv){(uint8_t *)":status", (uint8_t *)"100", 7, 3}, 1,
                               NULL);
    exchange->owes_continue = false;
    if (exchange->reply.is_ready && !stream->has_reply_head)
        submit_reply(relay, stream);
    else if (stream->has_reply_head)
        nghttp2_session_resume_data(relay->tool, stream->tool.id);
    give_back(relay->tool, &stream->tool, exchange->state == EXCHANGE_HELD || !flow_size(request));
    give_back(relay->server, &stream->server, !flow_size(&exchange->reply));
}
