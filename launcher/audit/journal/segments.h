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

/* Where a line starts. A later line has a greater place, and 0 is before all. */
typedef uint64_t Place;

enum {
    OFFSET_BITS = 36
};

static inline Place place_of(unsigned segment, uint64_t offset)
{
    return (Place)segment << OFFSET_BITS | offset;
}

static inline unsigned place_segment(Place place)
{
    return (unsigned)(place >> OFFSET_BITS);
}

static inline uint64_t place_offset(Place place)
{
    return place - place_of(place_segment(place), 0);
}
