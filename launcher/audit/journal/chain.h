/* The journal's line format. A record ends in "seq", "prev" and "hash"; the hash covers the line's
 * bytes up to there, and so the whole chain before it. */
#pragma once

#include <jansson.h>

#include "base/digest.h"
#include "base/file.h"

enum {
    JOURNAL_VERSION = 1
};

/* Where a chain ends. */
typedef struct {
    uint64_t seq;
    Digest hash;
} Head;

/* The head of a chain with no record. */
Head chain_start(void);

/* The line, with its end, that adds `record` to the chain. Moves the head on. */
Bytes chain_add(Arena *arena, Head *head, const json_t *record);

typedef struct {
    Head head;
    Digest prev;
    size_t covered; /* bytes that the hash covers */
} Trailer;

/* False where the line, given without its end, does not end as a record does. */
bool chain_read_trailer(const char *line, size_t size, Trailer *trailer);
