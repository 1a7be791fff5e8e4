/* Cuts a reply to the limits on its size. */
#pragma once

#include "output/reply.h"

typedef enum {
    MEASURE_ROWS,
    MEASURE_EACH_STREAM,
    MEASURE_BYTES, /* this and the next are of both streams together, the output first */
    MEASURE_TOKENS,
} Measure;

/* `limit` says which it is, for a message. */
void reply_cut(Reply *reply, Measure measure, uint64_t most, Text limit);
