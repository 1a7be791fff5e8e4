/* The scan of one tool, and the report that it fills. */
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

typedef struct {
    const ScanOptions *options;
    Arena *arena;
    const Tool *tool;
    const Plan *plan;
    json_t *report;
} Scan;

/* Takes the finding, and completes it. */
void scan_add_finding(const Scan *scan, json_t *finding);
/* Says what the scan has not covered. */
void scan_add_gap(const Scan *scan, const char *format, ...) PRINTF(2);
