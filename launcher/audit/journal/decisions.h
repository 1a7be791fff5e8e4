/* A person's decision, which changes the state only once it is on record. */
#pragma once

#include "policy/gates/caller.h"
#include "state/store.h"

/* Who decides, when and why. `reason` may be NULL. */
json_t *decision_by(Caller caller, const char *who, const char *reason);
/* Takes the record. */
bool decision_commit(Store *store, json_t *record, Error *error);
