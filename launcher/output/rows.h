/* Counts and cuts the rows of one JSON value. They are the items of its lists, at any depth, but
 * for a short list that is part of a row, as tags are. */
#pragma once

#include <stdint.h>

#include "base/json_scan.h"

typedef struct {
    uint64_t rows;
    uint64_t bytes;
} Room;

static inline uint64_t less(uint64_t amount, uint64_t taken)
{
    return amount > taken ? amount - taken : 0;
}

typedef struct {
    uint64_t rows;
    uint64_t longest; /* of the short lists of records within them, which a row limit holds too */
} RowCount;

typedef struct {
    Buffer kept;
    uint64_t most_items; /* of such a short list */
    bool has_dropped;
    bool has_shortened; /* one of those */
} RowCut;

/* `is_line` says that the value is one of several. `scan_loosely` takes the text. */
RowCount rows_count(const char *value, bool is_line);
/* Adds as much of the value as fits, and returns how many rows that is. With none, what it has
 * added is of no use. */
uint64_t rows_cut(RowCut *cut, const char *value, bool is_line, Room room);
