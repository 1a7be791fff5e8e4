/* What a tool has printed, as rows. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "output/rows.h"

typedef enum {
    FORM_TEXT,  /* lines */
    FORM_LINES, /* JSON values, each starting on a line of its own; or nothing but space */
    FORM_LIST,  /* one JSON list, */
    FORM_VALUE, /* any other one JSON value */
} Form;

typedef struct {
    Buffer text;
    Form form;
    uint64_t rows; /* both as in a RowCount */
    uint64_t longest;
    const char *json_error; /* why it is FORM_TEXT: "it is not UTF-8" */
    size_t json_error_offset;
    bool has_shorter_lists; /* inside the rows that a cut has kept */
} Body;

/* Fills in all that follows from the text. */
void body_classify(Body *body);
/* For a text that has changed, and is known to have kept its form. */
void body_recount(Body *body);
/* For a text whose end is missing: drops the row that it ends in. */
void body_drop_partial_row(Body *body);
/* For a text that has been scrubbed: where a number was a secret, makes that JSON again. */
void body_quote_markers(Body *body);

/* The outermost rows, whatever they hold. `row` starts as zero. Returns false after the last. */
bool body_next_row(const Body *body, Span *row);
bool body_is_utf8(const Body *body);
/* All of it, less a byte order mark and the space in front. */
Span body_span(const Body *body);

/* Keeps the first rows, and keeps JSON valid. `most_items` is as in a RowCut. Only a text whose
 * first line is too long is cut inside a row, if `may_split`. Returns whether anything went. */
bool body_cut(Body *body, Room most, uint64_t most_items, bool may_split);
void body_free(Body *body);
