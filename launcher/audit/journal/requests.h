/* What one call has sent through the guard, with the requests of one form merged and counted. */
#pragma once

#include "audit/journal/request_counts.h"
#include "base/text.h"
#include "policy/plan/attempt.h"

typedef struct {
    Operation operation;
    const char *statement; /* without its values; NULL past the limit on those */
    Strings targets;       /* what it changes comes first */
    uint64_t first_ms;
    RequestCounts counts;
} SentRequest;

typedef struct {
    LIST(SentRequest) list;
    uint64_t unlisted;
    bool is_guarded;
} SentRequests;

/* As it stands when it is first sent, with no outcome yet. */
json_t *request_json(const SentRequest *request);
/* Adds `requests`, with an entry for each outcome of each, and counts what `most_bytes` leaves out.
 */
void requests_add_to(const SentRequests *requests, size_t most_bytes, json_t *object);
/* Leaves only their number, since a tool can put its data in a statement. */
void requests_conceal(SentRequests *requests);
