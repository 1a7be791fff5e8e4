/* The places in a tool's `command`, which its arguments fill. */
#pragma once

#include "policy/manifest/model.h"

/* A `{name}` in an element. */
typedef struct {
    const char *start; /* NULL where there is none */
    const char *end;
    const char *name;
} Place;

/* The first in `text` whose name is a property of the tool's schema. */
Place place_next(Arena *arena, const Tool *tool, const char *text);
bool tool_has_place(const Tool *tool, const char *name);
/* The first in `text` that looks like a place, and that the schema does not make one. */
Place place_next_undeclared(Arena *arena, const Tool *tool, const char *text);
/* Whether an element is one word of a command line, and no script with braces of its own. */
bool element_is_plain(const Tool *tool, const char *text);
/* Adds a problem for each place that is mistyped, and so would reach the tool as text. */
void check_places(Manifest *manifest, const Tool *tool);
