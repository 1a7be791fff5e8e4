/* What a tool has printed, as rows. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "output/scan.h"

typedef enum {
    FORM_TEXT,  /* each line is a row */
    FORM_LINES, /* JSON values, each starting on a line of its own; or nothing but space */
    FORM_LIST,  /* one JSON list, whose items are the rows */
    FORM_VALUE, /* any other one JSON value, which is one row */
} Form;

typedef struct {
    Buffer text;
    Form form;
    uint64_t rows;
    const char *flaw; /* why it is FORM_TEXT: "it is not UTF-8" */
    size_t flaw_offset;
} Body;

/* Fills in all that follows from the text. */
void body_survey(Body *body);
/* For a text that has changed, and is known to have kept its form. */
void body_recount(Body *body);
/* For a text whose end is missing: drops the row that it ends in. */
void body_mend(Body *body);
/* For a text that has been scrubbed: where a number was a secret, makes that JSON again. */
void body_quote_markers(Body *body);

/* `row` starts as zero. Returns false after the last. */
bool body_next_row(const Body *body, Span *row);
/* All of it, less a byte order mark and the space in front. */
Span body_span(const Body *body);

/* Keeps the first rows, within both limits, and keeps JSON valid. Only a text whose first line is
 * too long is cut inside a row. Returns whether anything went. */
bool body_cut(Body *body, uint64_t most_rows, uint64_t most_bytes);
void body_free(Body *body);
