/* A remote server's event stream, which has to read the same in pieces of any size. */
#include <sys/param.h>

#include "call/bridge/event_stream.h"
#include "call/bridge/session.h"
#include "call/mcp/lines.h"
#include "support.h"

static void take(void *context, Buffer *data)
{
    expect(data->size && !data->data[data->size] && !memchr(data->data, '\r', data->size));
    buffer_add(context, &data->size, sizeof data->size);
    buffer_add(context, data->data, data->size);

    SCOPED(server_message_free) ServerMessage message = server_message_read(data->data, data->size);
    SCOPED_JSON json_t *schemas = json_object();
    SCOPED(arena_free) Arena arena = {0};
    SCOPED_JSON json_t *listing = json_pack("{ss}", "method", "tools/list");
    Session session = {.schemas = schemas};
    session_learn(&session, listing, json_object_get(message.whole, "result"), NULL);
    Strings headers = session_headers(&arena, &session, message.method ? message.whole : NULL);
    for_each(header, headers)
        expect(fits_header(*header));
}

static Buffer read_in_pieces(Bytes input, size_t piece)
{
    Buffer seen = {0};
    SCOPED(event_stream_free) EventStream stream = {0};
    for (size_t at = 0; at < input.size; at += piece)
        event_stream_read(&stream, input.data + at, MIN(piece, input.size - at), take, &seen);
    expect(event_stream_held(&stream) <= input.size);
    event_stream_cut(&stream);
    buffer_add_text(&seen, buffer_text(&stream.last_id));
    buffer_add(&seen, &stream.retry_ms, sizeof stream.retry_ms);
    return seen;
}

void fuzz(Arena *arena, Bytes input)
{
    (void)arena;
    SCOPED(buffer_free) Buffer whole = read_in_pieces(input, input.size);
    SCOPED(buffer_free) Buffer pieces = read_in_pieces(input, 1 + input.size % 7);
    expect(whole.size == pieces.size && memcmp(whole.data, pieces.data, whole.size) == 0);
}
