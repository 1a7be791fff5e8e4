/* Checks one tool against its declaration, by reading it and by running it. docs/reference/scan.md
 * gives the fields of the report. */
#pragma once

#include "base/text.h"
#include "policy/manifest/manifest.h"
#include "policy/plan/plan.h"

typedef struct {
    const Manifest *manifest;
    Strings command; /* empty: the manifest's */
    Bytes arguments; /* `data` is NULL for the schema's examples */
    bool reads;
    bool runs;
    bool allows_effects;
    bool fails_on_possible;
} ScanOptions;

/* `plan` is a preview, with the options' command. The caller frees the report. */
json_t *scan_tool(const ScanOptions *options, Arena *arena, const Tool *tool, const Plan *plan);
