/* The journal is a row of numbered files, and only the newest grows. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

typedef struct {
    char text[24];
} SegmentName;

SegmentName segment_name(unsigned number);

typedef LIST(unsigned) SegmentNumbers;

/* Oldest first. On failure errno says why. */
bool segments_in(Arena *arena, int folder, SegmentNumbers *numbers);

/* Where a line starts. A later line has a greater position, and 0 is before all. */
typedef uint64_t Position;

enum {
    OFFSET_BITS = 36
};

static inline Position position_of(unsigned segment, uint64_t offset)
{
    return (Position)segment << OFFSET_BITS | offset;
}

static inline unsigned position_segment(Position position)
{
    return (unsigned)(position >> OFFSET_BITS);
}

static inline uint64_t position_offset(Position position)
{
    return position - position_of(position_segment(position), 0);
}
