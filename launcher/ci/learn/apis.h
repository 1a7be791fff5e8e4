/* What a run's requests of HTTP say about its manifest. */
#pragma once

#include "audit/journal/requests.h"
#include "ci/learn/needs.h"
#include "policy/plan/request_target.h"

/* The entry of `allow_requests` for it, with * for each segment that is taken for an ID. */
const char *request_entry(Arena *arena, const RequestTarget *target);
/* The entry that stands for this one and its siblings, where there are many. */
const char *request_family(Arena *arena, const char *entry);
/* Whether it is a POST that is taken to change nothing. */
bool request_is_search(const RequestTarget *target);

/* Takes out of the needs' `connects` the addresses that the requests give a name to, and the name
 * server if it is then of no use. A server whose TLS has passed unread comes back under its name.
 */
void name_endpoints(Arena *arena, Needs *needs, const SentRequests *requests);
