/* Whether a process that one call has started may serve another. */
#pragma once

#include "base/buffer.h"
#include "policy/plan/plan.h"

/* Adds the same bytes for two plans that allow a process the same. */
void plan_add_likeness(const Plan *plan, Buffer *likeness);
