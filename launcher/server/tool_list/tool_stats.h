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

/* Each fills its part of one ToolStats for each tool. */
bool measure_relevance(AvailableTools tools, const char *task, ToolStats *stats, Error *error);
bool measure_usage(AvailableTools tools, const char *state_folder, uint64_t half_life_ms,
                   ToolStats *stats, Error *error);
