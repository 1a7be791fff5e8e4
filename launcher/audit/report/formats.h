/* The two forms of a report. */
#pragma once

#include "audit/report/report.h"

bool report_write_markdown(const Report *report, FILE *stream, Error *error);
bool report_write_page(const Report *report, FILE *stream, Error *error);
