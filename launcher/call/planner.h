/* The plans of a sidecar with a monitor. Its server makes most of them, and the monitor's planner
 * the rest: see sandbox/monitor/planner.h. */
#pragma once

#include "policy/plan/input.h"
#include "sandbox/client/sandbox.h"

/* In place of plan_make. `arguments` are as the caller sent them. */
bool plan_for_sidecar(SandboxLink *sandbox, Plan *plan, Arena *arena, const PlanInput *input,
                      Bytes arguments, Error *error);
/* For hostile bytes. Leaves the input's manifest, state folder and sidecar's settings as they are.
 */
bool planner_read_request(Arena *arena, Bytes request, PlanInput *input, Bytes *arguments);

/* The main function of the planner's process. */
int planner_main(void);
