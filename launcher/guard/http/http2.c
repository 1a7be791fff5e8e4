#include "guard/http/http2.h"

#include <http_parser.h>

#include "guard/http/answers.h"
#include "guard/http/http2_streams.h"

enum {
    MOST_STREAMS = 256,
    MOST_LIVE_STREAMS = 4 * MOST_STREAMS, /* with those that the server has yet to let go of */
    MOST_QUEUED_FRAMES = 4 * MOST_LIVE_STREAMS,
    TOOLS_WINDOW = 256 * 1024,
    SERVERS_WINDOW = 1024 * 1024,
    CONNECTION_WINDOW = 16 * 1024 * 1024,
    FIELD_OVERHEAD = 32, /* as HTTP/2 counts */
};

static void refuse_connection(Relay *relay, const char *why)
{
    SCOPED(exchange_close) Exchange exchange = {relay->upstream};
    answer_malformed(&exchange, HTTP_STATUS_BAD_REQUEST, why);
}

static Stream *stream_of(nghttp2_session *session, int32_t id)
{
    return id ? nghttp2_session_get_stream_user_data(session, id) : NULL;
}

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    Relay *relay = context;
    if (session != relay->tool || frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    if (frame->hd.stream_id > relay->last_served)
        return relay->is_curl_7
                   ? nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, frame->hd.stream_id,
                                               NGHTTP2_REFUSED_STREAM)
                   : 0;
    if (relay->stream_count == MOST_LIVE_STREAMS)
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    Stream *stream = allocate(sizeof *stream);
    *stream = (Stream){relay->streams,
                       {relay->upstream, .request.length = NO_LENGTH, .reply.length = NO_LENGTH},
                       {frame->hd.stream_id, true}};
    relay->streams = stream;
    relay->stream_count++;
    return nghttp2_session_set_stream_user_data(session, frame->hd.stream_id, stream);
}

/* nghttp2 has checked the characters of each, and that the pseudo-headers are in order. */
static void take_field(Stream *stream, Flow *flow, bool is_trailer, Field field)
{
    Exchange *exchange = &stream->exchange;
    if (equal(field.name, ":method"))
        exchange->method = field.value;
    else if (equal(field.name, ":path"))
        exchange->target = field.value;
    else if (equal(field.name, ":authority"))
        exchange->authority = field.value;
    else if (equal(field.name, ":status"))
        exchange->status = (unsigned)strtoul(field.value, NULL, 10);
    else if (*field.name != ':')
        list_add(&exchange->arena, is_trailer ? &flow->trailers : &flow->fields, field);
    if (equal(field.name, "content-length") && !is_trailer)
        flow->length = strtoull(field.value, NULL, 10);
    stream->wants_trailers |= flow == &exchange->request && equal(field.name, "te");
}

static bool is_too_large(const Half *half, const Flow *flow, size_t largest)
{
    return half->head_bytes > largest || flow->fields.count + flow->trailers.count >= MOST_FIELDS;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                     void *context)
{
    (void)flags;
    bool is_request = session == ((Relay *)context)->tool;
    Stream *stream = stream_of(session, frame->hd.stream_id);
    if (!stream || stream->exchange.state == EXCHANGE_ANSWERED)
        return 0;
    Exchange *exchange = &stream->exchange;
    Half *half = is_request ? &stream->tool : &stream->server;
    Flow *flow = is_request ? &exchange->request : &exchange->reply;
    half->head_bytes += name_length + value_length + FIELD_OVERHEAD;
    if (!is_too_large(half, flow, is_request ? LARGEST_REQUEST_HEAD : LARGEST_REPLY_HEAD))
        take_field(stream, flow, is_request ? exchange->state != EXCHANGE_NEW : flow->is_ready,
                   (Field){arena_slice(&exchange->arena, (const char *)name, name_length),
                           arena_slice(&exchange->arena, (const char *)value, value_length)});
    return 0;
}

static void take_request_frame(Stream *stream, const nghttp2_frame *frame)
{
    Exchange *exchange = &stream->exchange;
    bool ends = frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
    bool is_past_limit = is_too_large(&stream->tool, &exchange->request, LARGEST_REQUEST_HEAD);
    if (exchange->state == EXCHANGE_NEW && is_past_limit) {
        answer_malformed(exchange, HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE,
                         "its head has more than 64K, or more than 500 headers");
    } else if (exchange->state == EXCHANGE_NEW) {
        exchange->request.has_body = !ends;
        exchange->target = exchange->target ?: "";
        exchange_request_head(exchange);
    } else if (exchange->state != EXCHANGE_ANSWERED) {
        exchange->is_broken |= is_past_limit;
    }
    if (ends && !exchange->is_broken)
        exchange_request_end(exchange);
}

/* Of the interim replies, only the one that the tool waits for goes on. */
static void take_reply_frame(Stream *stream, const nghttp2_frame *frame)
{
    Exchange *exchange = &stream->exchange;
    Flow *reply = &exchange->reply;
    bool ends = frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
    if (exchange->state != EXCHANGE_SENT)
        return;
    exchange->is_broken |= is_too_large(&stream->server, reply, LARGEST_REPLY_HEAD);
    if (!reply->is_ready && exchange->status < HTTP_STATUS_OK) {
        exchange->owes_continue = exchange->status == HTTP_STATUS_CONTINUE;
        reply->fields.count = 0;
    } else if (!reply->is_ready) {
        reply->has_body = !ends && !equal(exchange->method, "HEAD");
        exchange_reply_head(exchange);
    }
    if (ends)
        exchange_reply_end(exchange);
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    Relay *relay = context;
    Stream *stream = stream_of(session, frame->hd.stream_id);
    uint8_t type = frame->hd.type;
    if (session == relay->server && type == NGHTTP2_SETTINGS && !relay->server_speaks) {
        relay->server_speaks = true;
        for (Stream *waiting = relay->streams; waiting; waiting = waiting->next)
            stream_advance(relay, waiting);
    }
    if (session == relay->server && type == NGHTTP2_GOAWAY)
        relay_go_away(relay, frame->goaway.last_stream_id, frame->goaway.error_code);
    if (!stream || stream->is_reset || (type != NGHTTP2_HEADERS && type != NGHTTP2_DATA))
        return 0;
    if (frame->hd.stream_id == 1 && session == relay->tool)
        relay->is_curl_7 =
            starts_with(fields_find(stream->exchange.request.fields, "user-agent") ?: "", "curl/7");
    (session == relay->tool ? take_request_frame : take_reply_frame)(stream, frame);
    stream_advance(relay, stream);
    return 0;
}

/* Only each stream's own window holds its sender back, so that a slow one stalls no other. */
static int on_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *data,
                   size_t size, void *context)
{
    (void)flags;
    Relay *relay = context;
    Stream *stream = stream_of(session, id);
    bool is_request = session == relay->tool;
    nghttp2_session_consume_connection(session, size);
    if (!stream || stream->is_reset)
        return 0;
    (is_request ? &stream->tool : &stream->server)->owed += size;
    (is_request ? exchange_request_data : exchange_reply_data)(&stream->exchange,
                                                               (const char *)data, size);
    return 0;
}

static int on_invalid_frame(nghttp2_session *session, const nghttp2_frame *frame, int cause,
                            void *context)
{
    (void)frame;
    Relay *relay = context;
    if (session == relay->tool && cause != NGHTTP2_ERR_REFUSED_STREAM &&
        cause != NGHTTP2_ERR_STREAM_CLOSED)
        refuse_connection(relay, "it is no sound HTTP/2, or has more than 256 streams at once");
    return 0;
}

/* A server may reset a stream once it has answered, so that the rest of the request stays away. */
static int on_close(nghttp2_session *session, int32_t id, uint32_t code, void *context)
{
    Relay *relay = context;
    Stream *stream = stream_of(session, id);
    if (!stream)
        return 0;
    (session == relay->tool ? &stream->tool : &stream->server)->is_open = false;
    stream->exchange.is_broken |=
        session == relay->server && !stream->is_reset && !stream->exchange.reply.has_ended;
    if (session == relay->tool || !stream->exchange.reply.has_ended)
        stream_reset(relay, stream, code ?: NGHTTP2_INTERNAL_ERROR);
    else
        stream_advance(relay, stream);
    return 0;
}

static void free_closed_streams(Relay *relay, bool all)
{
    for (Stream **link = &relay->streams; *link;) {
        Stream *stream = *link;
        if (!all && (stream->tool.is_open || stream->server.is_open)) {
            link = &stream->next;
            continue;
        }
        *link = stream->next;
        relay->stream_count--;
        exchange_close(&stream->exchange);
        free(stream);
    }
}

static nghttp2_session *open_session(Relay *relay, bool is_for_tool)
{
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_option *options = NULL;
    nghttp2_session *session = NULL;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_option_new(&options);
    nghttp2_session_callbacks_set_on_begin_headers_callback(allocated(callbacks), on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(callbacks, on_invalid_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    nghttp2_option_set_no_auto_window_update(allocated(options), true);
    nghttp2_option_set_no_closed_streams(options, true);
    nghttp2_option_set_max_send_header_block_length(options, 2 * (size_t)LARGEST_REPLY_HEAD);
    nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(options, true);
    (is_for_tool ? nghttp2_session_server_new2 : nghttp2_session_client_new2)(&session, callbacks,
                                                                              relay, options);
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_option_del(options);
    nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, is_for_tool ? TOOLS_WINDOW : SERVERS_WINDOW},
        is_for_tool
            ? (nghttp2_settings_entry){NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MOST_STREAMS}
            : (nghttp2_settings_entry){NGHTTP2_SETTINGS_ENABLE_PUSH, false}};
    nghttp2_submit_settings(allocated(session), NGHTTP2_FLAG_NONE, settings, COUNT(settings));
    nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, CONNECTION_WINDOW);
    return session;
}

static bool receive(nghttp2_session *session, Channel *channel)
{
    size_t size = channel_size(channel);
    const uint8_t *data = (const uint8_t *)channel_data(channel);
    channel_take(channel, size);
    return !size || nghttp2_session_mem_recv(session, data, size) >= 0;
}

/* Returns whether it had anything. */
static bool transmit(nghttp2_session *session, Channel *channel)
{
    const uint8_t *data;
    bool has_any = false;
    for (ssize_t size;
         channel_keeps_up(channel) && (size = nghttp2_session_mem_send(session, &data)) > 0;
         has_any = true)
        channel_put(channel, data, (size_t)size);
    bool was_full = !channel_keeps_up(channel);
    channel_write(channel);
    return has_any || (was_full && channel_keeps_up(channel));
}

static bool is_over(nghttp2_session *session, const Channel *channel)
{
    return channel->has_ended ||
           (!nghttp2_session_want_read(session) && !nghttp2_session_want_write(session));
}

/* The replies that are whole still go to the tool. */
static void lose_server(Relay *relay)
{
    channel_close(&relay->upstream->connection->server);
    relay->upstream->failure = "the server has ended the connection";
    relay->upstream->error = "unreachable";
    for (Stream *stream = relay->streams; stream; stream = stream->next) {
        Exchange *exchange = &stream->exchange;
        stream->server.is_open = false;
        if (exchange->state == EXCHANGE_SENT && !relay->server_speaks)
            answer_failure(exchange, "malformed", "the server does not speak HTTP/2 here");
        exchange->is_broken |= exchange->state == EXCHANGE_SENT && !exchange->reply.has_ended;
        stream_advance(relay, stream);
    }
    relay_go_away(relay, INT32_MAX, NGHTTP2_NO_ERROR);
}

static bool has_server(const Relay *relay)
{
    return (relay->wants_server || relay->server_speaks) && !relay->upstream->failure;
}

/* Returns whether the connection goes on. What one session sends can open the other's window. */
static bool relay_what_has_come(Relay *relay, int *patience_ms)
{
    Connection *connection = relay->upstream->connection;
    bool is_sound = receive(relay->tool, &connection->tool);
    if (!is_sound) {
        refuse_connection(relay, "it floods the guard with frames or streams, or is no HTTP/2");
        nghttp2_session_terminate_session(relay->tool, NGHTTP2_ENHANCE_YOUR_CALM);
    }
    if (has_server(relay) && !receive(relay->server, &connection->server))
        lose_server(relay);
    for (bool has_sent = true; has_sent;) {
        has_sent = has_server(relay) && transmit(relay->server, &connection->server);
        if (has_server(relay) && is_over(relay->server, &connection->server))
            lose_server(relay);
        *patience_ms = relay_leave_if_due(relay);
        has_sent |= transmit(relay->tool, &connection->tool);
    }
    free_closed_streams(relay, false);
    return is_sound && !connection->tool.is_broken && !is_over(relay->tool, &connection->tool);
}

/* A server of HTTP/1 could take the bytes of a frame for a request. So none goes to a server before
 * that has shown that it speaks HTTP/2. */
void http2_serve(Upstream *upstream)
{
    Relay relay = {upstream, .server_speaks = equal(upstream->protocol.data ?: "", "h2"),
                   .last_served = INT32_MAX};
    relay.tool = open_session(&relay, true);
    relay.server = open_session(&relay, false);
    for (int patience_ms = -1; relay_what_has_come(&relay, &patience_ms);) {
        bool reads_tool = nghttp2_session_get_outbound_queue_size(relay.tool) < MOST_QUEUED_FRAMES;
        if (!connection_poll(upstream->connection, reads_tool, has_server(&relay), patience_ms) &&
            patience_ms < 0)
            break;
    }
    nghttp2_session_del(relay.tool);
    nghttp2_session_del(relay.server);
    free_closed_streams(&relay, true);
    connection_linger(upstream->connection);
}
