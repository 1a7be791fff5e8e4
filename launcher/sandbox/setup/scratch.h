/* Makes the plan's private folders. */
#pragma once

#include "policy/plan/plan.h"

/* Makes the folder that holds the others, where no tmpfs does. Returns it, or -1. While it is open
 * it is not removed, so that nobody can put another in its place under a running tool. */
int scratch_make_root(const Plan *plan, Error *error);
bool scratch_remove(const char *path);
/* For a process with the tool's IDs. */
bool scratch_make(const Plan *plan, Error *error);

/* Whether the tmpfs that holds them, and `folder`, has no room for another byte or file. */
bool scratch_is_full(const Plan *plan, int folder);
