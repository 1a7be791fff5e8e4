/* Makes the plan's private folders. */
#pragma once

#include "policy/plan/plan.h"

/* The folder that holds the others, where no tmpfs does. */
bool scratch_make_root(const Plan *plan, Error *error);
/* For a process with the tool's IDs. */
bool scratch_make(const Plan *plan, Error *error);

/* Whether the tmpfs that holds them, and `folder`, has no room for another byte or file. */
bool scratch_is_full(const Plan *plan, int folder);
