/* The files that a plan's command would load, found by reading alone. */
#pragma once

#include "policy/plan/plan.h"

/* The file that the command starts, whether or not this host can run it; or NULL. */
const char *plan_find_program(Arena *arena, const Plan *plan);
/* All that the loader would bring in with it. */
Strings plan_libraries(Arena *arena, const Plan *plan, const char *program, Strings *missing);
