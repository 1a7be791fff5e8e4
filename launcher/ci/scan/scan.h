/* Checks one tool against its declaration, by reading it and by running it. docs/guides/ci.md gives
 * the fields of the report. */
#pragma once

#include "ci/scan/findings.h"

/* `plan` is a preview, with the options' command. The caller frees the report. */
json_t *scan_tool(const ScanOptions *options, Arena *arena, const Tool *tool, const Plan *plan);
