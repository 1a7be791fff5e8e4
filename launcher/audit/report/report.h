/* Some calls, written up for people: as Markdown, or as a page that replays them. */
#pragma once

#include "audit/query/details.h"

enum {
    MOST_REPORTED_CALLS = 50000
};

typedef struct {
    CallLog *log;
    const Filter *filter;
    const char *scope; /* the options that chose the calls */

    /* What report_prepare() finds, which report_free() frees. */
    json_t *facts;     /* scope, journal, head, made, first and last */
    json_t *total;     /* as stats_json() has a group; NULL where there is no call */
    json_t *groups;    /* by tool and agent */
    json_t *decisions; /* on their approvals, tokens and sessions */
} Report;

/* Before either is written. It refuses too many calls. */
bool report_prepare(Report *report, Error *error);
void report_free(Report *report);
