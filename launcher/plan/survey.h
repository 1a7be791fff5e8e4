/* What a plan has to know of the whole manifest's paths. Each list is made when it is first needed,
 * and the plans of one `reach check` share it. */
#pragma once

#include "manifest/manifest.h"

typedef struct {
    const Text *text;
    const char *path; /* resolved */
} WritablePath;

typedef struct {
    const Source *source;
    const Text *text;
    const char *path; /* resolved; NULL where that depends on the plan */
} SourcePath;
typedef LIST(SourcePath) SourcePaths;

typedef struct {
    Arena *arena;
    bool has_writable;
    bool has_viewed;
    bool has_checked_watches;
    LIST(WritablePath) writable;
    SourcePaths viewed;
} Survey;

Survey *survey_start(Arena *arena);
