/* Checks one tool against its declaration, by reading it and by running it. docs/ci.md gives the
 * fields of the report. */
#pragma once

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
json_t *scan_tool(const ScanOptions *options, const Plan *plan);

/* The rest is for scan/ alone. */

typedef struct {
    const ScanOptions *options;
    const Plan *plan;
    json_t *report;
} Scan;

/* Takes the finding, and completes it. */
void scan_add_finding(const Scan *scan, json_t *finding);
/* Says what the scan has not covered. */
void scan_add_gap(const Scan *scan, const char *format, ...) PRINTF(2);

/* reading.c */
void scan_by_reading(const Scan *scan);
/* trials.c */
void scan_by_running(const Scan *scan);
