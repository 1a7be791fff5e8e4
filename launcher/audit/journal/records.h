/* What the journal says of a decision. */
#pragma once

#include "policy/gates/caller.h"
#include "state/approvals.h"

/* A change to approvals, tokens or sessions, by the caller. It takes `details`. */
json_t *record_decision(Caller caller, const char *action, json_t *details);
json_t *record_approval(Caller caller, const char *action, const Approval *approval);
