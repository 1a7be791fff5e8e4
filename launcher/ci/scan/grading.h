/* Turns the sites of one file into findings against a plan. */
#pragma once

#include "base/text.h"
#include "policy/manifest/manifest.h"
#include "policy/plan/plan.h"

typedef struct {
    Arena *arena;
    const Manifest *manifest;
    const Tool *tool;
    const Plan *plan;
    const char *path;
    bool is_library;
} Subject;

/* An object with `findings`, `brings_in` (calls that start or load other code), `stripped` (what
 * that has cost, if anything) and, where the file could not be read to its end, `fault`. The caller
 * frees it. */
json_t *grade_file(const Subject *subject);
