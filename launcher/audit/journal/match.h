/* Whether a call, as the journal has it, meets a condition. Counting is the caller's. */
#pragma once

#include "policy/manifest/manifest.h"

/* Only its tool and names, which are known before it runs. `manifest` is NULL for a condition of
 * the command line, which has no groups and whose paths start from the current folder. */
bool condition_may_hold(const CallRule *condition, const Manifest *manifest, const json_t *call);
bool condition_holds(const CallRule *condition, const Manifest *manifest, const json_t *call);

typedef struct {
    const char *operation;
    const json_t *target; /* NULL where there is none */
} Hit;

/* The first of the targets of the call's events, requests and `sql_tables` that the condition
 * names. */
Hit condition_hit(const CallRule *condition, const Manifest *manifest, const json_t *call);
/* The call's values of the fields under `by`, as an object that the caller frees. */
json_t *condition_group(const CallRule *condition, const json_t *call);

#define STATUS_FAILED "failed"
/* Reach allowed it, and the tool did not exit 0. A condition takes it for both statuses. */
bool call_has_failed(const json_t *call);
