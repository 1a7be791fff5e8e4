/* Some calls, written up for people: as Markdown, or as a page that replays them. */
#pragma once

#include "audit/query/story.h"

enum {
    MOST_REPORTED_CALLS = 50000
};

typedef struct {
    Trail *trail;
    const Filter *filter;
    const char *scope; /* the options that chose the calls */

    /* What report_survey() finds, which report_free() frees. */
    json_t *facts;     /* scope, journal, head, made, first and last */
    json_t *total;     /* as stats_json() has a group; NULL where there is no call */
    json_t *groups;    /* by tool and agent */
    json_t *decisions; /* on their approvals, tokens and sessions */
} Report;

/* Before either is written. It refuses too many calls. */
bool report_survey(Report *report, Error *error);
void report_free(Report *report);

bool report_write_markdown(const Report *report, FILE *stream, Error *error);
bool report_write_page(const Report *report, FILE *stream, Error *error);
