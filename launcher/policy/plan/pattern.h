/* A set of paths: one path with all beneath it, or the names that a glob matches under a folder. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

typedef struct {
    const char *root; /* resolved; NULL for anywhere */
    const char *glob; /* NULL where the set is `root` itself */
    bool at_any_depth;
    bool spans_folders; /* a `*` of its globs matches slashes too */
    bool is_exact;      /* the glob covers the name, and not what lies beneath it */
    Strings exceptions; /* globs for names that `glob` is not meant to match */
} Pattern;

/* Splits a manifest's text. `root` is still as it was typed. */
Pattern pattern_parse(Arena *arena, const char *text);
const char *pattern_text(Arena *arena, const Pattern *pattern);

bool pattern_matches(const Pattern *pattern, const char *path);
/* Whether something beneath `folder` could match. */
bool pattern_overlaps(const Pattern *pattern, const char *folder);
/* Whether what lies beneath `folder` matches only as long as the folder keeps its name. */
bool pattern_passes_through(const Pattern *pattern, const char *folder);
