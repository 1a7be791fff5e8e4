#include "call/mcp/lines.h"

#define META "io.modelcontextprotocol/"

static bool is_half(const char *escape, long first)
{
    long unit = starts_with(escape, "\\u") ? hex_number(escape + 2, 4) : -1;
    return unit >= first && unit < first + 0x400;
}

/* JavaScript writes half a character so, where it has cut a text. */
static void mend_surrogates(char *line)
{
    for (char *at = line; (at = strchr(at, '\\')) && at[1]; at += 2)
        if (is_half(at, 0xd800) && is_half(at + 6, 0xdc00))
            at += 6;
        else if (is_half(at, 0xd800) || is_half(at, 0xdc00))
            for (size_t i = 0; i < 4; i++)
                at[2 + i] = "fffd"[i];
}

static json_t *parse(const char *text, size_t size)
{
    json_error_t fault;
    json_t *value = json_loadb(text, size, JSON_ALLOW_NUL, &fault);
    return value || json_error_code(&fault) != json_error_numeric_overflow
               ? value
               : json_loadb(text, size, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
}

ServerMessage server_message_read(char *line, size_t size)
{
    mend_surrogates(line);
    const char *start = scan_space(line);
    ServerMessage message = {parse(line, size), .id = scan_member(start, "id")};
    const json_t *result = json_object_get(message.whole, "result");
    message.method = json_string_at(message.whole, "method");
    if (!equal(json_text_at(message.whole, "jsonrpc"), "2.0") ||
        !(message.method || result || json_object_get(message.whole, "error")))
        server_message_free(&message);
    else if (json_object_get(result, "structuredContent"))
        message.structured = scan_member(scan_member(start, "result").start, "structuredContent");
    if (message.structured.start &&
        (*message.structured.start == 'n' ||
         scan_value(message.structured.start, NULL) != message.structured.end))
        message.structured = (Span){0};
    return message;
}

void server_message_free(ServerMessage *message)
{
    json_decref(message->whole);
    *message = (ServerMessage){0};
}

/* All but its last `braces`. */
static void add_open(Buffer *line, json_t *object, size_t braces)
{
    SCOPED_MEMORY char *text = json_line(object);
    buffer_add(line, text, strlen(text) - braces);
    json_decref(object);
}

void server_request_write(Buffer *line, ServerRequest request)
{
    add_open(line,
             json_pack("{ss ss* ss so*}", "jsonrpc", "2.0", "id", request.id, "method",
                       request.method, "params", request.params),
             request.arguments ? 2 : 0);
    if (request.arguments) {
        size_t start = line->size;
        buffer_add_text(line, ",\"arguments\":");
        buffer_add_text(line, request.arguments);
        buffer_add_text(line, "}}");
        for (char *at = line->data + start; (at = strpbrk(at, "\r\n"));) /* never inside a string */
            *at = ' ';
    }
    buffer_add_text(line, "\n");
}

void server_response_write(Buffer *line, Span id, json_t *fields)
{
    json_object_set_new(fields, "jsonrpc", json_string("2.0"));
    add_open(line, fields, 1);
    buffer_add_text(line, ",\"id\":");
    buffer_add(line, id.start, span_size(id));
    buffer_add_text(line, "}\n");
}

json_t *modern_meta(json_t *capabilities)
{
    return json_pack("{ss so}", META "protocolVersion", "2026-07-28", META "clientCapabilities",
                     capabilities);
}
