/* Bytes that grow, and are too many for an arena. Zero is an empty buffer. */
#pragma once

#include "base/strings.h"

typedef struct {
    char *data; /* NULL, or followed by a NUL that `size` does not count */
    size_t size;
    size_t capacity;
} Buffer;

/* Returns the new bytes, for the caller to fill. */
char *buffer_extend(Buffer *buffer, size_t size);
void buffer_add(Buffer *buffer, const void *data, size_t size);
void buffer_add_text(Buffer *buffer, const char *text);
/* Adds what one read gives, and returns as read() does. */
ssize_t buffer_read(Buffer *buffer, int fd);
/* Keeps the first `size` bytes. */
void buffer_cut(Buffer *buffer, size_t size);
/* Removes the first `size` bytes. */
void buffer_drop(Buffer *buffer, size_t size);
/* Never NULL. */
const char *buffer_text(const Buffer *buffer);
/* Frees `to`, and leaves `from` empty. */
void buffer_move(Buffer *to, Buffer *from);
void buffer_free(Buffer *buffer);
