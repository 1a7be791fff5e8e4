#include "guard/http/http1_reader.h"

enum {
    STOP = -1,
    HAS_NO_BODY = 1,
};

static bool is_request(const Http1Reader *reader)
{
    return reader->parser.type == HTTP_REQUEST;
}

static Flow *flow_of(const Http1Reader *reader)
{
    return is_request(reader) ? &reader->exchange->request : &reader->exchange->reply;
}

static int stop(Http1Reader *reader, unsigned status, const char *fault)
{
    reader->fault_status = status;
    reader->fault = fault;
    return STOP;
}

static int stop_at_limit(Http1Reader *reader)
{
    return stop(reader, HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE,
                is_request(reader) ? "its head has more than 64K, or more than 500 headers"
                                   : "its head has more than 256K, or more than 500 headers");
}

static int gather(Http1Reader *reader, Buffer *part, const char *data, size_t size)
{
    reader->head_bytes += size;
    if (reader->head_bytes > (is_request(reader) ? LARGEST_REQUEST_HEAD : LARGEST_REPLY_HEAD) ||
        flow_of(reader)->fields.count + flow_of(reader)->trailers.count >= MOST_FIELDS)
        return stop_at_limit(reader);
    if (size && memchr(data, '\0', size))
        return stop(reader, HTTP_STATUS_BAD_REQUEST, "its head has a NUL");
    buffer_add(part, data ?: "", size);
    return 0;
}

static void finish_field(Http1Reader *reader)
{
    Arena *arena = &reader->exchange->arena;
    Flow *flow = flow_of(reader);
    Buffer *value = &reader->value;
    if (!reader->has_value)
        return;
    while (value->size && strchr(" \t", value->data[value->size - 1]))
        buffer_cut(value, value->size - 1);
    list_add(arena, reader->has_head ? &flow->trailers : &flow->fields,
             (Field){arena_copy(arena, buffer_text(&reader->name)),
                     arena_copy(arena, buffer_text(value))});
    buffer_cut(&reader->name, 0);
    buffer_cut(value, 0);
    reader->has_value = false;
}

static int on_line(http_parser *parser, const char *data, size_t size)
{
    Http1Reader *reader = parser->data;
    return gather(reader, &reader->line, data, size);
}

static int on_name(http_parser *parser, const char *data, size_t size)
{
    Http1Reader *reader = parser->data;
    finish_field(reader);
    return gather(reader, &reader->name, data, size);
}

static int on_value(http_parser *parser, const char *data, size_t size)
{
    Http1Reader *reader = parser->data;
    reader->has_value = true;
    return gather(reader, &reader->value, data, size);
}

/* The guard writes the framing anew, so it has to be sure of what was meant. */
static bool has_plain_framing(const Http1Reader *reader)
{
    const http_parser *parser = &reader->parser;
    Fields fields = flow_of(reader)->fields;
    const char *coding = fields_find(fields, "transfer-encoding");
    if (!coding)
        return fields_count(fields, "content-length") == ((parser->flags & F_CONTENTLENGTH) != 0);
    return (parser->flags & F_CHUNKED) && strcasecmp(coding, "chunked") == 0 &&
           parser->http_minor && fields_count(fields, "transfer-encoding") == 1 &&
           !fields_find(fields, "content-length");
}

static int take_request_head(Http1Reader *reader)
{
    Exchange *exchange = reader->exchange;
    Flow *request = &exchange->request;
    exchange->method = exchange->method ?: http_method_str(reader->parser.method);
    exchange->target = arena_copy(&exchange->arena, buffer_text(&reader->line));
    request->has_body =
        (reader->parser.flags & F_CHUNKED) || (request->length && request->length != NO_LENGTH);
    exchange->wants_websocket = value_lists(fields_find(request->fields, "upgrade"), "websocket");
    reader->expects_continue = request->has_body && fields_find(request->fields, "expect");
    exchange_request_head(exchange);
    return 0;
}

/* Of the interim replies, only the one that the tool waits for goes on. */
static int take_reply_head(Http1Reader *reader)
{
    Exchange *exchange = reader->exchange;
    Flow *reply = &exchange->reply;
    unsigned status = reader->parser.status_code;
    bool switches = status == HTTP_STATUS_SWITCHING_PROTOCOLS;
    if (status < HTTP_STATUS_CONTINUE ||
        (switches && !(exchange->wants_websocket &&
                       value_lists(fields_find(reply->fields, "upgrade"), "websocket"))))
        return stop(reader, 0, "it has a status that was not asked for");
    exchange->owes_continue |= status == HTTP_STATUS_CONTINUE;
    if (status < HTTP_STATUS_OK && !switches)
        return HAS_NO_BODY;
    exchange->status = status;
    exchange->reason = arena_copy(&exchange->arena, buffer_text(&reader->line));
    reply->has_body = !equal(exchange->method, "HEAD") && status != HTTP_STATUS_NO_CONTENT &&
                      status != HTTP_STATUS_NOT_MODIFIED;
    bool has_body = reply->has_body && !switches;
    if (!has_body) /* or the parser would take it to last until the connection ends */
        reader->parser.flags |= F_SKIPBODY;
    reader->keeps_alive = http_should_keep_alive(&reader->parser);
    exchange_reply_head(exchange);
    return has_body ? 0 : HAS_NO_BODY;
}

static int on_head(http_parser *parser)
{
    Http1Reader *reader = parser->data;
    finish_field(reader);
    if (parser->http_major != 1 || !has_plain_framing(reader))
        return stop(reader, HTTP_STATUS_BAD_REQUEST,
                    parser->http_major != 1 ? "it is not of HTTP/1.0 or HTTP/1.1"
                                            : "it says in more than one way where its body ends");
    reader->has_head = true;
    reader->keeps_alive = http_should_keep_alive(parser);
    flow_of(reader)->length = parser->flags & F_CONTENTLENGTH ? parser->content_length : NO_LENGTH;
    return is_request(reader) ? take_request_head(reader) : take_reply_head(reader);
}

static int on_body(http_parser *parser, const char *data, size_t size)
{
    Http1Reader *reader = parser->data;
    reader->expects_continue = false;
    (is_request(reader) ? exchange_request_data : exchange_reply_data)(reader->exchange, data,
                                                                       size);
    return 0;
}

static int on_end(http_parser *parser)
{
    Http1Reader *reader = parser->data;
    Exchange *exchange = reader->exchange;
    finish_field(reader);
    http_parser_pause(parser, true);
    reader->has_ended = true;
    if (is_request(reader)) {
        exchange_request_end(exchange);
    } else if (exchange->status && exchange->status != HTTP_STATUS_SWITCHING_PROTOCOLS) {
        exchange_reply_end(exchange);
    }
    return 0;
}

void http1_reader_start(Http1Reader *reader, Exchange *exchange, enum http_parser_type type)
{
    *reader = (Http1Reader){{.data = reader}, exchange, reader->line, reader->name, reader->value};
    buffer_cut(&reader->line, 0);
    buffer_cut(&reader->name, 0);
    buffer_cut(&reader->value, 0);
    http_parser_init(&reader->parser, type);
}

/* http-parser knows only some methods, so it is shown one of those. False until all has come. */
static bool take_method(Http1Reader *reader, Channel *channel)
{
    channel_take(channel, strspn(channel_data(channel), "\r\n"));
    size_t length = strspn(channel_data(channel), METHOD_CHARACTERS);
    reader->has_begun = channel_size(channel);
    if (length == channel_size(channel) && length <= LONGEST_METHOD)
        return false;
    if (length && length <= LONGEST_METHOD && !starts_with(channel_data(channel), "CONNECT ") &&
        channel_data(channel)[length] == ' ') {
        reader->exchange->method =
            arena_slice(&reader->exchange->arena, channel_data(channel), length);
        channel_take(channel, length);
        http_parser_execute(&reader->parser, &(http_parser_settings){0}, "POST", strlen("POST"));
    }
    return reader->is_past_method = true;
}

void http1_read(Http1Reader *reader, Channel *channel)
{
    static const http_parser_settings SETTINGS = {.on_url = on_line,
                                                  .on_status = on_line,
                                                  .on_header_field = on_name,
                                                  .on_header_value = on_value,
                                                  .on_headers_complete = on_head,
                                                  .on_body = on_body,
                                                  .on_message_complete = on_end};
    Exchange *exchange = reader->exchange;
    if (is_request(reader) && !reader->is_past_method &&
        !(channel_size(channel) && take_method(reader, channel)))
        return;
    /* With no bytes, the parser takes it for the end of the connection. */
    while (!reader->has_ended && !reader->fault &&
           (channel_size(channel) ||
            (channel->has_ended && !channel->is_cut && !is_request(reader)))) {
        size_t size = channel_size(channel);
        channel_take(channel,
                     http_parser_execute(&reader->parser, &SETTINGS, channel_data(channel), size));
        enum http_errno cause = HTTP_PARSER_ERRNO(&reader->parser);
        if (cause == HPE_HEADER_OVERFLOW)
            stop_at_limit(reader);
        if (cause && cause != HPE_PAUSED && !reader->fault && size)
            stop(reader, HTTP_STATUS_BAD_REQUEST,
                 arena_format(&exchange->arena, "it is no sound HTTP (%s)",
                              http_errno_description(cause)));
        if (reader->has_ended && !is_request(reader) && !exchange->status) {
            size_t head_bytes = reader->head_bytes;
            exchange->reply.fields.count = 0;
            http1_reader_start(reader, exchange, HTTP_RESPONSE);
            reader->head_bytes = head_bytes;
        }
        if (!size)
            break;
    }
}

void http1_reader_free(Http1Reader *reader)
{
    buffer_free(&reader->line);
    buffer_free(&reader->name);
    buffer_free(&reader->value);
}
