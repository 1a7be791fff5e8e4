/* Gathers a call's records into one object. It has a `status` once the call has ended. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Whether no record of its call comes before it. */
bool record_opens_call(const json_t *record);

/* `call` starts as an empty object. */
void call_add_record(json_t *call, json_t *record);
bool call_has_ended(const json_t *call);
/* Gives a call with no end the status `running` or `unfinished`. */
void call_mark_unended(json_t *call, bool runs);
bool call_is(const json_t *call, const char *status);
/* A copy for people, who read `allowed ok` as a success: a failed call's status becomes `failed`,
 * and its reason says how the tool ended. */
json_t *call_for_display(const json_t *call);
