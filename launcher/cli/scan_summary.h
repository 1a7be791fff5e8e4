/* What `reach scan` has found, in the terms that its formats share. */
#pragma once

#include "base/text.h"
#include "policy/manifest/manifest.h"

typedef struct {
    Arena *arena;
    const Manifest *manifest;
    json_t *tools; /* a list of what scan_tool() has made */
    bool allows_unscanned;
} Report;

int report_status(const Report *report);
size_t report_count(const Report *report, const char *status);
/* The folder that a forge takes paths from, which holds the manifest: the top of the repository,
 * or else the current folder, or else the manifest's own. */
const char *report_root(const Report *report);
/* From that folder where the file lies there; else absolute. */
const char *report_path(Arena *arena, const char *root, const char *path);
/* What was found and where, without the remedy. */
const char *finding_text(Arena *arena, const json_t *finding);
/* The lines that the text format has for one tool, less the first. */
Strings tool_lines(Arena *arena, const json_t *tool);

/* The formats that CI systems read, each in a file of its own. */
void print_sarif(const Report *report);
void print_junit(const Report *report);
