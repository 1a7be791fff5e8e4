#include "guard/http/echoes.h"

#include <zlib.h>

#include "base/units.h"

#define LARGEST_MESSAGE (64 * MIB)

enum {
    CHUNK_BYTES = 32 * 1024,
    WITH_GZIP_HEADER = 16,
    WITH_EITHER_HEADER = 32,
    USUAL_MEMORY_LEVEL = 8,
    GRPC_HEAD = 5,
    /* Of a WebSocket's frame. */
    FINAL = 0x80,
    RESERVED = 0x70,
    CONTROL = 0x08,
    OPCODE = 0x0f,
    MASKED = 0x80,
    LENGTH_IN_2 = 126,
    LENGTH_IN_8 = 127,
};

static uint64_t number_at(const char *data, size_t width)
{
    uint64_t number = 0;
    for (size_t i = 0; i < width; i++)
        number = number << 8 | (unsigned char)data[i];
    return number;
}

static void add_number(Buffer *to, uint64_t number, size_t width)
{
    while (width--)
        buffer_add(to, &(char){(char)(number >> 8 * width)}, 1);
}

static z_stream *inflater_of(Echoes *echoes)
{
    if (!echoes->inflater) {
        echoes->inflater = allocate(sizeof(z_stream));
        allocated(inflateInit2(echoes->inflater, MAX_WBITS + WITH_EITHER_HEADER) ? NULL : echoes);
    }
    return echoes->inflater;
}

static void deflate_into(Echoes *echoes, Buffer *plain, int flush, Buffer *clean)
{
    if (!echoes->deflater) {
        echoes->deflater = allocate(sizeof(z_stream));
        allocated(deflateInit2(echoes->deflater, Z_BEST_SPEED, Z_DEFLATED,
                               MAX_WBITS + (echoes->coding == CODING_GZIP ? WITH_GZIP_HEADER : 0),
                               USUAL_MEMORY_LEVEL, Z_DEFAULT_STRATEGY)
                      ? NULL
                      : echoes);
    }
    z_stream *stream = echoes->deflater;
    stream->next_in = (Bytef *)plain->data;
    stream->avail_in = (uInt)plain->size;
    do {
        stream->next_out = (Bytef *)buffer_extend(clean, CHUNK_BYTES);
        stream->avail_out = CHUNK_BYTES;
        deflate(stream, flush);
        buffer_cut(clean, clean->size - stream->avail_out);
    } while (!stream->avail_out);
    buffer_cut(plain, 0);
}

/* Scrubs what the bytes inflate to. With `recoded` that is deflated again a piece at a time, so
 * that a small body cannot become a large one here. One gzip stream may follow another. */
static bool scrub_inflated(Echoes *echoes, const char *data, size_t size, Buffer *plain,
                           Buffer *recoded)
{
    z_stream *stream = inflater_of(echoes);
    stream->next_in = (Bytef *)data;
    stream->avail_in = (uInt)size;
    do {
        char chunk[CHUNK_BYTES];
        stream->next_out = (Bytef *)chunk;
        stream->avail_out = sizeof chunk;
        int result = inflate(stream, Z_NO_FLUSH);
        if ((result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) ||
            plain->size > LARGEST_MESSAGE)
            return false;
        scrub_more(&echoes->scrub, chunk, sizeof chunk - stream->avail_out, plain);
        if (recoded)
            deflate_into(echoes, plain, Z_NO_FLUSH, recoded);
        if (result != Z_BUF_ERROR)
            echoes->has_whole_stream = result == Z_STREAM_END;
        if (result == Z_STREAM_END)
            inflateReset(stream);
    } while (stream->avail_in || !stream->avail_out);
    return true;
}

static void scrub_whole(Echoes *echoes, const char *data, size_t size, Buffer *clean)
{
    scrub_more(&echoes->scrub, data, size, clean);
    scrub_end(&echoes->scrub, clean);
}

/* Each of these two returns how many bytes it has used, 0 where it needs more, or -1. */

static ssize_t pass_grpc_message(Echoes *echoes, const char *data, size_t size, Buffer *clean)
{
    uint64_t length = size < GRPC_HEAD ? 0 : number_at(data + 1, GRPC_HEAD - 1);
    if (size < GRPC_HEAD + length)
        return length > LARGEST_MESSAGE ? -1 : 0;
    SCOPED(buffer_free) Buffer plain = {0};
    if (!*data)
        scrub_more(&echoes->scrub, data + GRPC_HEAD, length, &plain);
    else if (!echoes->coding || !scrub_inflated(echoes, data + GRPC_HEAD, length, &plain, NULL) ||
             !echoes->has_whole_stream)
        return -1;
    scrub_end(&echoes->scrub, &plain);
    add_number(clean, plain.size, GRPC_HEAD); /* whose first byte says that it is not compressed */
    buffer_add(clean, buffer_text(&plain), plain.size);
    return (ssize_t)(GRPC_HEAD + length);
}

static void add_frame(Echoes *echoes, int opcode, const char *data, size_t size, Buffer *clean)
{
    size_t width = size < LENGTH_IN_2 ? 0 : size <= UINT16_MAX ? 2 : 8;
    add_number(clean, FINAL | (unsigned)opcode, 1);
    add_number(clean, !width ? size : width == 2 ? LENGTH_IN_2 : LENGTH_IN_8, 1);
    add_number(clean, size, width);
    scrub_whole(echoes, data, size, clean);
}

/* The fragments of a message become one, since a secret may lie across two. */
static ssize_t pass_websocket_frame(Echoes *echoes, const char *data, size_t size, Buffer *clean)
{
    int short_length = size < 2 ? 0 : data[1] & ~MASKED & UINT8_MAX;
    size_t head = short_length == LENGTH_IN_8 ? 10 : short_length == LENGTH_IN_2 ? 4 : 2;
    if (size < head)
        return 0;
    uint64_t length = head > 2 ? number_at(data + 2, head - 2) : (uint64_t)short_length;
    if ((data[0] & RESERVED) || (data[1] & MASKED) ||
        length > LARGEST_MESSAGE - echoes->message.size)
        return -1;
    if (size < head + length)
        return 0;
    if (data[0] & CONTROL) {
        add_frame(echoes, data[0] & OPCODE, data + head, length, clean);
        return (ssize_t)(head + length);
    }
    echoes->opcode = (char)((data[0] & OPCODE) ?: echoes->opcode);
    buffer_add(&echoes->message, data + head, length);
    if (data[0] & FINAL) {
        add_frame(echoes, echoes->opcode, buffer_text(&echoes->message), echoes->message.size,
                  clean);
        buffer_free(&echoes->message);
    }
    return (ssize_t)(head + length);
}

static bool pass_frames(Echoes *echoes, const char *data, size_t size, Buffer *clean)
{
    Buffer *frames = &echoes->frames;
    size_t at = 0;
    ssize_t used;
    buffer_add(frames, data, size);
    while ((used = (echoes->framing == FRAMING_GRPC ? pass_grpc_message : pass_websocket_frame)(
                echoes, buffer_text(frames) + at, frames->size - at, clean)) > 0)
        at += (size_t)used;
    if (at)
        buffer_drop(frames, at);
    return !used;
}

bool echoes_more(Echoes *echoes, const char *data, size_t size, Buffer *clean)
{
    SCOPED(buffer_free) Buffer plain = {0};
    if (echoes->framing)
        return pass_frames(echoes, data, size, clean);
    if (!echoes->coding)
        scrub_more(&echoes->scrub, data, size, clean);
    else if (size && scrub_inflated(echoes, data, size, &plain, clean))
        deflate_into(echoes, &plain, Z_SYNC_FLUSH, clean);
    else
        return !size;
    return true;
}

bool echoes_end(Echoes *echoes, Buffer *clean)
{
    SCOPED(buffer_free) Buffer plain = {0};
    if (echoes->framing)
        return !echoes->frames.size;
    if (echoes->inflater && !echoes->has_whole_stream)
        return false;
    scrub_end(&echoes->scrub, echoes->inflater ? &plain : clean);
    if (echoes->inflater)
        deflate_into(echoes, &plain, Z_FINISH, clean);
    return true;
}

void echoes_free(Echoes *echoes)
{
    SCOPED(buffer_free) Buffer rest = {0};
    scrub_end(&echoes->scrub, &rest);
    if (echoes->inflater)
        inflateEnd(echoes->inflater);
    if (echoes->deflater)
        deflateEnd(echoes->deflater);
    free(echoes->inflater);
    free(echoes->deflater);
    buffer_free(&echoes->frames);
    buffer_free(&echoes->message);
    *echoes = (Echoes){0};
}
