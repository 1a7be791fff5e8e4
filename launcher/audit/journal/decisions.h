/* A person's decision, which changes the state only once it is on record. */
#pragma once

#include "policy/gates/caller.h"
#include "state/approvals.h"

/* Who decides, when and why. `reason` may be NULL. */
json_t *decision_by(Caller caller, const char *who, const char *reason);
/* A change to approvals, tokens or sessions, by the caller. It takes `details`. */
json_t *record_decision(Caller caller, const char *action, json_t *details);
json_t *record_approval(Caller caller, const char *action, const Approval *approval);
/* Takes the record. */
bool decision_commit(Store *store, json_t *record, Error *error);
