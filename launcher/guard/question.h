/* What the guard would say to one request, as far as that can be known without a server. */
#pragma once

#include "policy/plan/question.h"

/* Answers the `rest` that plan_ask() has left, if any. Fails only for a name that is none. */
bool guard_ask(Arena *arena, const Plan *plan, Operation operation, PlanAnswer *answer,
               Error *error);
