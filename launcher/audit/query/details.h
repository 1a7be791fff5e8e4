/* Adds to a call what lies outside its own records: the manifest's lines as they then were, and the
 * decisions that it rests on. */
#pragma once

#include "audit/query/call_log.h"

void call_add_details(CallLog *log, json_t *call);

/* A list of the records that call_log_decisions() has gathered, oldest first. The caller frees it.
 */
json_t *decisions_in_order(const json_t *records);
/* One of them as a sentence, with no time. */
const char *decision_sentence(Arena *arena, const json_t *decision);
/* For an item of a call's `dropped`. */
const char *dropped_sentence(Arena *arena, const json_t *group);
