/* A launcher's way to the sandbox of its call, up to the tool's start. */
#pragma once

#include "policy/plan/protections.h"
#include "sandbox/client/monitor.h"

typedef struct {
    MonitorLink *monitor;
    int socket;    /* -1 where there is no sandbox */
    pid_t child;   /* the sandbox's first process, where there is no monitor to reap it */
    bool has_plan; /* from the planner */
    bool was_launched;
    Mechanisms mechanisms;
} SandboxLink;

/* Has its first process started, unless it has one. That can go on beside the gates. */
bool sandbox_reserve(SandboxLink *link, Error *error);
/* Has the planner make the plan, in a fresh sandbox, and gets a copy. */
bool sandbox_ask_planner(SandboxLink *link, PlannerTask task, Bytes request, Arena *arena,
                         Plan *plan, Error *error);

typedef struct {
    Launch launch;
    const Plan *plan;
    const int *streams; /* three; -1 for the launcher's own */
    Strings secrets;    /* NAME=VALUE */
    int guards_end;     /* of a socket to the launcher; -1 for a plan without a guard */
} SandboxInput;

/* Returns MESSAGE_STARTED once the layout holds. The tool then waits for MESSAGE_GO. The texts of
 * `protections` are the arena's. */
MessageKind sandbox_launch(SandboxLink *link, SandboxInput input, Arena *arena,
                           Protections *protections, Error *error);

/* Ends whatever still runs. With `waits`, it returns only when that has gone. */
void sandbox_close(SandboxLink *link, bool waits);
/* Once the tool's processes have gone. Returns whether nothing of them is left on the host. */
bool sandbox_clear_away(SandboxLink *link, const Plan *plan);
