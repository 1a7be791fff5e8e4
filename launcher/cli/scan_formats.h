/* The forms of a scan's report that CI systems read. */
#pragma once

#include "cli/scan_summary.h"

void print_sarif(const Report *report);
void print_junit(const Report *report);
