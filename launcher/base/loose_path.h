/* The ways in which a server might still read a path that is in its normal form. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

/* What some server would take for a segment. */
typedef struct {
    const char *text;    /* unescaped, in one letter case, and without its `;` parameters */
    const char *segment; /* for the first piece of a segment, all of its pieces; else NULL */
    bool is_optional;    /* some server would skip it */
} PathPiece;

typedef struct {
    LIST(PathPiece) pieces;
    bool is_ambiguous; /* it hides a dot segment, or is escaped over and over */
} LoosePath;

LoosePath url_path_loosely(Arena *arena, const char *normal);
