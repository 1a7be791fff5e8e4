/* Reads a journal's lines in order, over all its segments, as it stood when it was opened. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/file.h"

typedef struct {
    const char *file;
    size_t number;
    const char *text; /* without its end; the reader's, and followed by no NUL */
    size_t size;
} Line;

typedef void LineVisitor(void *context, const Line *line);

/* A folder with no segment is an error. */
bool journal_read(const char *folder, LineVisitor *visit, void *context, Error *error);
/* The same for the lines in its last `bytes`, whose numbers mean nothing. */
bool journal_read_end(const char *folder, uint64_t bytes, LineVisitor *visit, void *context,
                      Error *error);
