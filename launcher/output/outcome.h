/* Decides the status of a call whose tool has run. */
#pragma once

#include "output/result.h"
#include "policy/manifest/manifest.h"
#include "policy/plan/plan.h"

/* `limit` is the one that was hit, or REASON_OK. */
void outcome_decide(Result *result, const PlannedTool *tool, const Limits *limits,
                    const OutputRules *rules, Reason limit);
/* Both add to what that has decided. */
void outcome_add_left_behind(Result *result, const PlannedTool *tool, const LeftBehind *left);
void outcome_add_interruption(Result *result, const PlannedTool *tool);
void outcome_add_lost_guard(Result *result);
