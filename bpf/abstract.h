/* The name of an abstract Unix socket, as text. */
#pragma once

#include "bpf/walk.h"

static long drop_padding(__u32 round, Desk **desk)
{
    (void)round;
    Reading *reading = &(*desk)->reading;
    if (reading->cursor <= 1 || reading->text[(TEXT_END + reading->cursor - 1) & TEXT_MASK])
        return LOOP_DONE;
    reading->cursor--;
    return LOOP_ON;
}

static long show_nul(__u32 offset, Desk **desk)
{
    char *byte = text_at(*desk, (*desk)->reading.at + offset);
    if (!*byte)
        *byte = '@';
    return LOOP_ON;
}

/* Takes it from the spare text, and writes it as `ss` does, less the padding that some runtimes
 * add.
 */
static __noinline void prepend_abstract(Desk *desk, __u64 length)
{
    desk->reading.cursor = length;
    bpf_loop(NAME_MAX, drop_padding, &desk, 0);
    length = desk->reading.cursor;
    prepend(desk, length ? spare_text(desk) : "@", length ?: 1);
    bpf_loop(length & NAME_MAX, show_nul, &desk, 0);
}
