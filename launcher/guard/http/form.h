/* A URL's query, or a form in a body, as the most lenient server reads it. */
#pragma once

#include "guard/http/fields.h"

/* With and without ; as a separator, so some may come twice. */
Fields form_fields(Arena *arena, const char *text);
/* Of all whose name a server might take for this one. */
Strings form_values(Arena *arena, Fields form, const char *name);

/* The end of a multipart form so far, without what a server might skip in a part's name. */
typedef struct {
    char letters[24];
} PartSearch;
/* Whether these next bytes end the name of a part that overrides the method. */
bool form_part_overrides(PartSearch *search, const char *data, size_t size);
