/* One end of a connection, with or without TLS, and the bytes on their way in and out. */
#pragma once

#include "base/buffer.h"

typedef struct {
    int fd;
    struct ssl_st *tls; /* or NULL */
    Buffer in;
    size_t taken; /* of `in` */
    Buffer out;
    size_t sent;        /* of `out` */
    bool awaits_record; /* TLS holds only a part of one */
    bool has_ended;     /* nothing more will come */
    bool is_broken;     /* nothing more can go */
    bool is_cut;        /* it has ended with a reset, or is to */
} Channel;

/* What has come and has not been taken. It stays in place until the next channel_read. */
static inline char *channel_data(const Channel *channel)
{
    return channel->in.data ? channel->in.data + channel->taken : "";
}

static inline size_t channel_size(const Channel *channel)
{
    return channel->in.size - channel->taken;
}

static inline void channel_take(Channel *channel, size_t size)
{
    channel->taken += size;
}

static inline void channel_put(Channel *channel, const void *data, size_t size)
{
    buffer_add(&channel->out, data, size);
}

static inline void channel_pass(Channel *from, Channel *to, size_t size)
{
    channel_put(to, channel_data(from), size);
    channel_take(from, size);
}

static inline size_t channel_backlog(const Channel *channel)
{
    return channel->out.size - channel->sent;
}

/* Neither waits. The first returns whether anything came, the end included. */
bool channel_read(Channel *channel);
void channel_write(Channel *channel);
/* Whether TLS holds bytes that poll would not tell of. */
bool channel_has_pending(const Channel *channel);
/* Waits until all has gone out, or cannot. */
void channel_flush(Channel *channel);
/* Whether the peer gets a reset once the socket is closed, even by the guard's death. */
void channel_resets(const Channel *channel, bool resets);
void channel_close(Channel *channel);
