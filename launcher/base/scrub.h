/* Takes secrets out of text, in time that grows only with its length. */
#pragma once

#include "base/text.h"

#define REDACTED "[redacted]"

enum {
    SHORTEST_RARE_WORD = 9 /* a shorter number or word turns up in other data by chance */
};

typedef struct Needle Needle;

/* What to look for. Zero finds nothing. */
typedef LIST(Needle) Scrubber;

/* Also as the common JSON libraries, and a URL, would escape it; and each long line of it.
 * A short one is not found inside a longer word or number, where it would be there by chance. */
void scrubber_add(Scrubber *scrubber, Arena *arena, const char *secret);
/* One that more can be added to, and that lasts no longer than the first. */
Scrubber scrubber_copy(const Scrubber *scrubber, Arena *arena);

/* One stream on its way through. It starts as zero, but for the first two. */
typedef struct {
    const Scrubber *scrubber;
    bool goes_to_tool; /* a * stands for each byte, and what is held back gives nothing away */
    size_t *matched;   /* for each needle: how much of it the stream ends in */
    Buffer held;       /* what may yet turn out to be the start of one */
    Buffer marks;      /* for each held byte: whether it is part of one, and of which kind */
    char before[8];    /* the bytes that came before those, the last first */
    bool is_inside;
    uint64_t doubts; /* how often a short one went that touched other text; outlasts the stream */
} Scrub;

/* Adds to `clean` all that is certain so far. */
void scrub_more(Scrub *scrub, const char *data, size_t size, Buffer *clean);
/* Adds the rest, and frees the stream. */
void scrub_end(Scrub *scrub, Buffer *clean);

/* `text` may be NULL. */
const char *scrub_text(const Scrubber *scrubber, Arena *arena, const char *text);
Strings scrub_strings(const Scrubber *scrubber, Arena *arena, Strings texts);
/* A copy, with each key, string and number scrubbed. The caller frees it. */
json_t *scrub_json(const Scrubber *scrubber, const json_t *value);
