/* Checks the journal's chain of hashes. */
#pragma once

#include "audit/journal/reader.h"
#include "base/clock.h"

typedef struct {
    const char *file;
    size_t line; /* 0 where it is about the whole file */
    const char *message;
    bool is_from_crash; /* left by a crash, and no sign of tampering */
} Finding;

/* How one segment ends. */
typedef struct {
    unsigned segment;
    Head head;
    Timestamp newest; /* of its records' times */
} SegmentSummary;

typedef struct {
    Head head;
    uint64_t records;
    uint64_t pruned; /* records before those */
    LIST(SegmentSummary) segments;
    LIST(Finding) findings;
    uint64_t findings_left_out;
    bool is_intact;
} Verification;

/* `earlier_head` is a hash that the chain has to hold, or NULL. */
bool journal_verify(Arena *arena, const Reader *reader, const Digest *earlier_head,
                    Verification *verification, Error *error);
