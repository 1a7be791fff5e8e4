/* From the requests that a run has sent to the data sources that allow them. */
#pragma once

#include "audit/journal/requests.h"
#include "ci/learn/needs.h"

typedef struct {
    json_t *list; /* as `reach.data` has it; the caller frees it */
    bool has_database;
    bool has_api;
    bool has_search; /* a POST that is only taken to read */
    bool need_admin;
    bool are_written;
    bool may_be_written; /* so, or by a function, which the guard cannot see into */
} DraftSources;

/* Takes their endpoints out of the needs' `connects`. */
DraftSources sources_for(Arena *arena, Needs *needs, const SentRequests *requests);
