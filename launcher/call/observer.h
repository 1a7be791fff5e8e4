/* For `reach learn`: gets each access and each refusal, on the landlock enforcer. */
#pragma once

#include "policy/plan/attempt.h"
#include "policy/plan/plan.h"

typedef struct {
    void (*observe)(void *context, const Plan *plan, const Attempt *attempt, bool is_allowed);
    void *context;
    bool opens_network; /* to every endpoint, which no manifest can declare */
} Observer;
