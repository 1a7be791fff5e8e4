/* Where the journal last ended, kept in a file beside its folder. A chain that has lost its end is
 * still a whole chain, so only something outside it can show the loss. */
#pragma once

#include "audit/journal/chain.h"

#define ANCHOR_SUFFIX ".head" /* after the folder's name */

/* A record that the journal has had. It is zero where there is none, or a crash has spoilt it. */
typedef struct {
    Head head;
    uint64_t ms; /* when that was noted */
    char boot[37];
} AnchorMark;

typedef enum {
    MARK_WRITTEN, /* the last record, which only a restart of the machine can lose */
    MARK_FLUSHED, /* one that is known to be on the disk */
    MARK_COUNT,
} MarkKind;

typedef struct {
    AnchorMark marks[MARK_COUNT];
} Anchor;

/* `file` may be -1. */
Anchor anchor_read(int file);
/* Only after the record is in the journal, so that a crash leaves the mark behind and not ahead. */
bool anchor_write(int file, MarkKind kind, Head head);

/* How a segment ends. */
typedef struct {
    Head head;
    bool is_open; /* its last line has no end */
    Digest torn;  /* of what follows its last record; empty where nothing does */
} SegmentEnd;

/* On failure errno says why. */
bool segment_end_read(int segment, size_t size, SegmentEnd *ending);

/* What is missing from the journal's end. */
typedef struct {
    Head last;         /* the last record that it once had; zero where nothing is missing */
    bool is_unflushed; /* a power cut could have taken them all */
} Loss;

Loss anchor_loss(const Anchor *anchor, const SegmentEnd *ending);
/* As a sentence, for a journal that went on from record `seq`. */
const char *loss_text(Arena *arena, Loss loss, uint64_t seq);

/* A `lost` record's fields, and the other way: zero for any other record. */
json_t *loss_json(Loss loss);
Loss loss_in(const json_t *record);
