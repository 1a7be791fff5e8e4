#include "server/mcp/message.h"

#include "base/buffer.h"
#include "base/json_scan.h"

json_t *rpc_error(int code, const char *format, ...)
{
    SCOPED(arena_free) Arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vformat(&arena, format, arguments);
    va_end(arguments);
    return json_pack("{si so}", "code", code, "message", json_name(text));
}

static json_t *parse_envelope(Bytes line, Span arguments, json_error_t *fault)
{
    SCOPED(buffer_free) Buffer envelope = {0};
    const char *end = line.data + line.size;
    buffer_add(&envelope, line.data, (size_t)((arguments.start ?: end) - line.data));
    if (arguments.start) {
        buffer_add_text(&envelope, "{}");
        buffer_add(&envelope, arguments.end, (size_t)(end - arguments.end));
    }
    return json_loadb(envelope.data, envelope.size, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY,
                      fault);
}

static bool is_id(const json_t *id)
{
    return json_is_string(id) || json_is_integer(id);
}

static json_t *check_envelope(RpcMessage *message)
{
    const json_t *whole = message->whole;
    json_t *id = json_object_get(whole, "id");
    message->method = json_string_value(json_object_get(whole, "method"));
    message->params = json_object_get(whole, "params");
    message->id = is_id(id) ? id : NULL;
    if (!json_is_object(whole))
        return rpc_error(RPC_INVALID_REQUEST,
                         "a message is one JSON object; send each of a batch on a line of its own");
    if (!message->method && (json_object_get(whole, "result") || json_object_get(whole, "error")))
        return NULL;
    if (!equal(json_text_at(whole, "jsonrpc"), "2.0") || !message->method || (id && !message->id))
        return rpc_error(RPC_INVALID_REQUEST, "this is no request; give `jsonrpc` \"2.0\", a "
                                              "`method`, and a string or an integer as its `id`");
    if (message->id && message->params && !json_is_object(message->params) &&
        !json_is_null(message->params))
        return rpc_error(RPC_INVALID_PARAMS, "`params` is not an object; name each one");
    return NULL;
}

/* Some clients write the ID last. */
static Span find_last_id(Bytes line)
{
    static const char KEY[] = "\"id\":";
    const char *end = line.data + line.size;
    const char *comma = memrchr(line.data, ',', line.size);
    if (!comma || !starts_with(scan_space(comma + 1), KEY))
        return (Span){0};
    const char *start = scan_space(scan_space(comma + 1) + strlen(KEY));
    Span id = {start, scan_loosely(start)};
    const char *after = id.end ? scan_space(id.end) : "";
    return *after == '}' && scan_space(after + 1) == end ? id : (Span){0};
}

void rpc_salvage_id(Bytes line, RpcMessage *message)
{
    Span id = scan_member(scan_space(line.data), "id");
    id = id.start && *id.end ? id : find_last_id(line);
    message->whole = id.start ? json_loadb(id.start, span_size(id), JSON_DECODE_ANY, NULL) : NULL;
    message->id = is_id(message->whole) ? message->whole : NULL;
}

json_t *rpc_read(Arena *arena, Bytes line, RpcMessage *message)
{
    const char *start = scan_space(line.data);
    Span arguments = scan_member(scan_member(start, "params").start, "arguments");
    json_error_t fault;
    *message = (RpcMessage){parse_envelope(line, arguments, &fault)};
    if (!message->whole) {
        rpc_salvage_id(line, message);
        return rpc_error(
            RPC_PARSE_ERROR,
            "the message is not valid JSON: %s; send one object on each line, in UTF-8",
            fault.text);
    }
    json_t *found = json_object_get(json_object_get(message->whole, "params"), "arguments");
    char *text = arguments.start ? arena_slice(arena, arguments.start, span_size(arguments)) : NULL;
    if (found && !text) { /* they nest too deeply to scan, or their name has escapes */
        SCOPED_MEMORY char *written = json_line(found);
        text = arena_copy(arena, written);
    }
    if (text && !equal(text, "null"))
        message->arguments = (Bytes){text, strlen(text)};
    return check_envelope(message);
}
