/* Reads text/event-stream, in pieces of any size. */
#pragma once

#include "base/buffer.h"

/* Gets the data of each event of the type `message`, and may change it. */
typedef void EventHandler(void *context, Buffer *data);

/* Zero is the start of a stream. */
typedef struct {
    Buffer last_id; /* of the last whole event that had one */
    unsigned retry_ms;

    Buffer line;
    Buffer data;
    Buffer id;
    bool has_id;
    bool is_of_other_type;
    bool has_begun;
    bool is_after_return;
} EventStream;

void event_stream_read(EventStream *stream, const char *bytes, size_t size, EventHandler *handle,
                       void *context);
/* The bytes that it holds of an event that has not ended. */
size_t event_stream_held(const EventStream *stream);
/* Drops such an event, and keeps what it takes to resume the stream. */
void event_stream_cut(EventStream *stream);
void event_stream_free(EventStream *stream);
