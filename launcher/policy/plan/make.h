/* Makes the plan of one call. */
#pragma once

#include "policy/plan/input.h"

/* The plan's memory is the arena's. Free it even after a failure. */
bool plan_make(Plan *plan, Arena *arena, const PlanInput *input, Error *error);
/* For `shared`, in the input of several plans. */
struct ManifestPaths *manifest_paths_make(Arena *arena);
/* The absolute path that a manifest's text stands for in a call of that tool, or NULL. */
const char *plan_path_of(Arena *arena, const Manifest *manifest, const Tool *tool, Text text);
