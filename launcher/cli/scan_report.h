/* Prints what `reach scan` has found. */
#pragma once

#include "cli/scan_summary.h"
#include "policy/manifest/words.h"

typedef enum {
    REPORT_TEXT,
    REPORT_JSON,
    REPORT_SARIF,
    REPORT_JUNIT,
} ReportFormat;

extern const Word FORMAT_WORDS[];

void report_print(const Report *report, ReportFormat format);
