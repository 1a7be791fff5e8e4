#include "call/bridge/event_stream.h"

#include <sys/param.h>

enum {
    LONGEST_RETRY_MS = 60000
};

static void end_event(EventStream *stream, EventHandler *handle, void *context)
{
    if (stream->has_id)
        buffer_move(&stream->last_id, &stream->id);
    if (stream->data.size > 1 && !stream->is_of_other_type) {
        buffer_cut(&stream->data, stream->data.size - 1);
        handle(context, &stream->data);
    }
    buffer_free(&stream->data);
    stream->has_id = stream->is_of_other_type = false;
}

static void take_field(EventStream *stream, char *line, size_t size)
{
    char *end = line + size;
    char *colon = memchr(line, ':', size) ?: end;
    const char *value = colon == end ? end : colon + 1 + (colon[1] == ' ');
    size_t length = (size_t)(end - value);
    *colon = '\0';
    if (line + strlen(line) != colon)
        return;
    if (equal(line, "data")) {
        buffer_add(&stream->data, value, length);
        buffer_add_text(&stream->data, "\n");
    } else if (equal(line, "event")) {
        stream->is_of_other_type = length && !equal(value, "message");
    } else if (equal(line, "id") && strlen(value) == length) {
        buffer_free(&stream->id);
        buffer_add(&stream->id, value, length);
        stream->has_id = true;
    } else if (equal(line, "retry") && length && strspn(value, "0123456789") == length) {
        unsigned long asked = strtoul(value, NULL, 10);
        stream->retry_ms = (unsigned)MIN(asked, LONGEST_RETRY_MS);
    }
}

static void end_line(EventStream *stream, EventHandler *handle, void *context)
{
    Buffer *line = &stream->line;
    if (!stream->has_begun && starts_with(buffer_text(line), BYTE_ORDER_MARK))
        buffer_drop(line, strlen(BYTE_ORDER_MARK));
    stream->has_begun = true;
    if (line->size)
        take_field(stream, line->data, line->size);
    else
        end_event(stream, handle, context);
    buffer_free(line);
}

void event_stream_read(EventStream *stream, const char *bytes, size_t size, EventHandler *handle,
                       void *context)
{
    size_t start = 0;
    for (size_t i = 0; i < size; i++) {
        bool is_second_half = stream->is_after_return && bytes[i] == '\n';
        stream->is_after_return = bytes[i] == '\r';
        if (bytes[i] != '\r' && bytes[i] != '\n')
            continue;
        buffer_add(&stream->line, bytes + start, i - start);
        start = i + 1;
        if (!is_second_half)
            end_line(stream, handle, context);
    }
    buffer_add(&stream->line, bytes + start, size - start);
}

size_t event_stream_held(const EventStream *stream)
{
    return stream->line.size + stream->data.size;
}

void event_stream_cut(EventStream *stream)
{
    buffer_free(&stream->line);
    buffer_free(&stream->data);
    buffer_free(&stream->id);
    *stream = (EventStream){stream->last_id, stream->retry_ms};
}

void event_stream_free(EventStream *stream)
{
    event_stream_cut(stream);
    buffer_free(&stream->last_id);
}
