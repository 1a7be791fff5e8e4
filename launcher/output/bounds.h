/* Cuts a reply to the limits on its size. */
#pragma once

#include "output/reply.h"
#include "policy/manifest/manifest.h"

typedef enum {
    MEASURE_ROWS,
    MEASURE_EACH_STREAM,
    MEASURE_BYTES, /* this and those below are of both streams together, the output first */
    MEASURE_TOKENS,
    MEASURE_ESCAPED, /* bytes in a JSON string */
} Measure;

/* Of one stream, in memory. */
uint64_t most_gathered_bytes(const OutputRules *rules);
/* `most` is for the whole call, with what has been sent. `limit` says which it is, for a message.
 */
void reply_cut(Reply *reply, Measure measure, uint64_t most, Text limit);
