/* How far a follower of the journal has come, in terms that a changed journal cannot meet. */
#pragma once

#include "audit/journal/reader.h"

/* Zero is before the first record. */
typedef struct {
    Head head;         /* of the last record that it has dealt with */
    Position position; /* of that record, or 0; only a hint */
} Cursor;

typedef enum {
    CURSOR_FOUND,
    CURSOR_PRUNED, /* with records after it, so that those are missed */
    CURSOR_LOST,   /* the journal ends before it, or has another record there */
} CursorStatus;

/* Sets the position. Where the cursor is not found, it moves to the nearest record that is there.
 */
bool cursor_find(Cursor *cursor, Reader *reader, CursorStatus *status, Error *error);
bool cursor_at_end(Cursor *cursor, const Reader *reader, Error *error);
/* Where the walk goes on. */
Position cursor_next(const Cursor *cursor);
/* Moves it to the line. False where that is no record. */
bool cursor_advance(Cursor *cursor, const Line *line);
