/* Adds to a call what lies outside its own records: the manifest's lines as they then were, and the
 * decisions that it rests on. */
#pragma once

#include "audit/query/call_log.h"

void call_add_details(CallLog *log, json_t *call);

/* Adds to a list the IDs that a decision on the call may name. */
void call_add_subjects(const json_t *call, json_t *subjects);
/* A decision as a sentence, with no time. */
const char *decision_sentence(Arena *arena, const json_t *decision);
/* For an item of a call's `dropped`. */
const char *dropped_sentence(Arena *arena, const json_t *group);
/* How a request has ended: "ok, 3 times, 12 rows, 1.5 ms". */
const char *request_outcome(Arena *arena, const json_t *request);
