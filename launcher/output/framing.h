/* Finds, in output that is still arriving, where whole lines and whole JSON values end. */
#pragma once

#include "base/buffer.h"

/* Zero is the start of a stream. The sizes are of the text that has not been taken. */
typedef struct {
    size_t seen;
    size_t whole;  /* up to the last line end that is in no JSON value */
    size_t parts;  /* lines and values that have begun, in all */
    size_t depth;  /* of the JSON value that is open */
    bool in_text;  /* the open line is no JSON list or object */
    bool has_json; /* one of those has begun */
    bool in_string;
    bool in_escape;
} Framing;

/* Looks at what has been added to the text. */
void framing_advance(Framing *framing, const Buffer *text);
/* For a text that has lost its first bytes. */
void framing_drop(Framing *framing, size_t size);
