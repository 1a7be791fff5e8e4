/* Answers a person's question about one access, from the plan that the supervisor would ask. */
#pragma once

#include "policy/manifest/model.h"
#include "policy/plan/answer.h"

/* A relative path starts from the current folder. Fails only for a target that is none. */
bool plan_ask(Arena *arena, const Plan *plan, const Manifest *manifest, Operation operation,
              const char *target, PlanAnswer *answer, Error *error);
