/* What a tool may say to each database that it reaches, and where that has grown. */
#pragma once

#include "ci/diff/terms.h"

void list_requests(const Collector *collector, const Tool *tool);

typedef struct {
    const char *what;
    int line;
    bool is_narrows; /* the line is one of the narrow side's */
} Widening;
typedef LIST(Widening) Widenings;

/* Both are terms of SHAPE_LISTS. With `is_gain` the wide one is the new one. */
Widenings list_widenings(Arena *arena, const Term *narrow, const Term *wide, bool is_gain);
