/* For the targets that stand in for a connection's two peers. */
#pragma once

#include <sys/param.h>

#include "guard/connection/channel.h"
#include "support.h"

static inline void give(Channel *channel, Bytes *rest, size_t most)
{
    size_t size = MIN(rest->size, most);
    Buffer moved = {0}; /* so that a pointer into the old place is caught */
    buffer_add(&moved, channel_data(channel), channel_size(channel));
    buffer_add(&moved, rest->data, size);
    buffer_move(&channel->in, &moved);
    channel->taken = 0;
    *rest = (Bytes){rest->data + size, rest->size - size};
    channel->has_ended = !size;
}
