/* What a plan has to know of the whole manifest's paths. Each list is made when it is first needed,
 * and the plans of one `reach check` or `reach scan` share it. */
#pragma once

#include "policy/manifest/manifest.h"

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

/* A file that a command names, or a symlink on the way to one. */
typedef struct {
    const char *path; /* resolved */
    const char *why;
    int line;
} CommandPath;
typedef LIST(CommandPath) CommandPaths;

typedef struct {
    Arena *arena;
    const char *here;
    bool has_commands;
    bool has_writable;
    bool has_viewed;
    bool has_checked_watches;
    LIST(WritablePath) writable;
    SourcePaths viewed;
    CommandPaths commands;
} Survey;

Survey *survey_start(Arena *arena);
