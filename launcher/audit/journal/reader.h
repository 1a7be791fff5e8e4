/* Reads a journal's lines, over all its segments, as it stood when it was opened. */
#pragma once

#include "audit/journal/anchor.h"
#include "base/error.h"

/* The journal is a row of numbered files, and only the newest grows. */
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

typedef struct {
    unsigned number;
    const char *path;
    uint64_t size;
    int64_t changed_ns;
} Segment;

/* Hears how far some long work has come. The last call has `done` equal to `total`. */
typedef void Progress(const char *work, uint64_t done, uint64_t total);

typedef struct {
    Arena arena;
    const char *folder;
    LIST(Segment) segments; /* at least one, oldest first */
    Progress *progress;     /* or NULL */
    /* These three are set too where there is no segment. */
    bool has_anchor;
    uint64_t last_seq;
    Loss loss; /* that no writer has noted yet */

    const Segment *open_segment;
    FILE *stream;
    char *text;
    size_t capacity;
} Reader;

typedef struct {
    const char *file;
    size_t number; /* from where the reading began */
    Position position;
    const char *text; /* without its end; the reader's, until it reads again */
    size_t size;
    bool is_ended;
} Line;

/* Returns whether to read on. */
typedef bool LineVisitor(void *context, const Line *line);

/* Opening it again shows what has been written since. A folder with no segment is an error. */
bool reader_open(Reader *reader, const char *folder, Error *error);
void reader_free(Reader *reader);

Position reader_end(const Reader *reader);
/* So many bytes before the end. */
Position reader_back(const Reader *reader, uint64_t bytes);
/* Visits each line that starts at `from` or later. `work` names that for `progress`, or is NULL. */
bool reader_walk(const Reader *reader, Position from, const char *work, LineVisitor *visit,
                 void *context, Error *error);
/* False where there is no line there. Unlike a walk's, it lasts until the next of these. */
bool reader_line(Reader *reader, Position position, Line *line);

/* NULL where the line is no record. The caller frees it. */
json_t *line_record(const Line *line);
/* The time under `key`, or 0. */
uint64_t record_ms(const json_t *record, const char *key);
bool line_holds(const Line *line, const char *text);

/* What tells a journal from all others: the hash of its first record, which each later segment
 * opens with. Empty where that segment holds no record. */
Digest journal_identity(const char *segment_path);
