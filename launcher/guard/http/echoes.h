/* Takes a source's secrets out of the body of a reply, as that streams by. A * stands for each of
 * their bytes, so that no length changes. */
#pragma once

#include "base/scrub.h"

/* A client may wait for the end of a message before it lets the next come, so no byte of one may be
 * held back in case that it starts a secret. */
typedef enum {
    FRAMING_NONE,
    FRAMING_GRPC,
    FRAMING_WEBSOCKET,
} Framing;

typedef enum {
    CODING_NONE,
    CODING_GZIP,
    CODING_DEFLATE,
} Coding;

/* Zero passes all on as it is. */
typedef struct {
    Scrub scrub;
    Framing framing;
    Coding coding; /* of the body; or with gRPC, of those messages that say so */
    struct z_stream_s *inflater;
    struct z_stream_s *deflater;
    bool has_whole_stream;
    Buffer frames;  /* the start of one that is not whole yet */
    Buffer message; /* a WebSocket's fragments so far */
    char opcode;    /* of the first of those */
} Echoes;

/* Each returns false for a body that cannot be read, or has a message of more than 64 MiB. */
bool echoes_more(Echoes *echoes, const char *data, size_t size, Buffer *clean);
bool echoes_end(Echoes *echoes, Buffer *clean);
void echoes_free(Echoes *echoes);
