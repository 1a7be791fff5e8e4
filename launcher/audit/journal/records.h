/* What the journal says of a decision. */
#pragma once

#include "base/buffer.h"
#include "state/approvals.h"

/* A change to approvals, tokens or sessions, by this process's user. It takes `details`. */
json_t *record_decision(const char *action, json_t *details);
json_t *record_approval(const char *action, const Approval *approval);
