/* The name of an abstract Unix socket, as text. */
#pragma once

#include "bpf/walk.h"

static long drop_padding(__u32 round, Buffers **buffers)
{
    (void)round;
    Reading *reading = &(*buffers)->reading;
    if (reading->cursor <= 1 || reading->text[(TEXT_END + reading->cursor - 1) & TEXT_MASK])
        return LOOP_DONE;
    reading->cursor--;
    return LOOP_ON;
}

static long show_nul(__u32 offset, Buffers **buffers)
{
    char *byte = text_at(*buffers, (*buffers)->reading.at + offset);
    if (!*byte)
        *byte = '@';
    return LOOP_ON;
}

/* Takes it from the spare text, and writes it as `ss` does, less the padding that some runtimes
 * add.
 */
static __noinline void prepend_abstract(Buffers *buffers, __u64 length)
{
    buffers->reading.cursor = length;
    bpf_loop(NAME_MAX, drop_padding, &buffers, 0);
    length = buffers->reading.cursor;
    prepend(buffers, length ? spare_text(buffers) : "@", length ?: 1);
    bpf_loop(length & NAME_MAX, show_nul, &buffers, 0);
}
