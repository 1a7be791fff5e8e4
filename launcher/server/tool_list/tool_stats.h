/* What a tool is ranked by. */
#pragma once

#include "policy/gates/gate.h"

/* A call counts for less as it ages. */
typedef struct {
    double relevance; /* from 0, with no upper end */
    double calls;
    double successes;
    double measured_calls; /* whose output was gathered */
    double bytes;
} ToolStats;

/* Fills in that part of one ToolStats for each tool. */
bool measure_relevance(AvailableTools tools, const char *task, ToolStats *stats, Error *error);
