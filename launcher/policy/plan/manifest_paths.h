/* What a plan has to know of the whole manifest's paths. Each list is made when it is first needed,
 * and the plans of one `reach check` or `reach scan` share it. */
#pragma once

#include "policy/plan/planner.h"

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

typedef struct ManifestPaths {
    Arena *arena;
    const char *here;
    bool has_commands;
    bool has_writable;
    bool has_viewed;
    bool has_checked_watches;
    LIST(WritablePath) writable;
    SourcePaths viewed;
    CommandPaths commands;
} ManifestPaths;

/* The write grant, of any tool, that holds `path` and not `outside`, which may be NULL;
 * or NULL. */
const Text *write_grant_over(const Planner *planner, const char *path, const char *outside);
/* Each path of the sources that have a view. */
SourcePaths viewed_paths(const Planner *planner);
/* Those of every tool, of its secrets, and of `approvals.notify`. */
CommandPaths command_paths(const Planner *planner);
