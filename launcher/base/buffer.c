#include "base/buffer.h"

#include <string.h>
#include <sys/param.h>

char *buffer_extend(Buffer *buffer, size_t size)
{
    if (!buffer->data || buffer->size + size >= buffer->capacity) {
        buffer->capacity = MAX(2 * buffer->capacity, buffer->size + size + 1);
        buffer->data = allocated(realloc(buffer->data, buffer->capacity));
    }
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
    return buffer->data + buffer->size - size;
}

void buffer_add(Buffer *buffer, const void *data, size_t size)
{
    if (size)
        memcpy(buffer_extend(buffer, size), data, size);
}

void buffer_add_text(Buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

ssize_t buffer_read(Buffer *buffer, int fd)
{
    char piece[64 * 1024] __attribute__((uninitialized));
    ssize_t got = read(fd, piece, sizeof piece);
    if (got > 0)
        buffer_add(buffer, piece, (size_t)got);
    return got;
}

void buffer_cut(Buffer *buffer, size_t size)
{
    if (size < buffer->size)
        buffer->data[buffer->size = size] = '\0';
}

void buffer_drop(Buffer *buffer, size_t size)
{
    if (size)
        memmove(buffer->data, buffer->data + size, buffer->size - size);
    buffer_cut(buffer, buffer->size - size);
}

const char *buffer_text(const Buffer *buffer)
{
    return buffer->data ?: "";
}

void buffer_move(Buffer *to, Buffer *from)
{
    free(to->data);
    *to = *from;
    *from = (Buffer){0};
}

void buffer_free(Buffer *buffer)
{
    buffer_move(buffer, &(Buffer){0});
}
