/* The monitor parses no manifest. Where it cannot take a sidecar's server at its word, a new
 * process reads the monitor's copy and answers instead: for a plan, it first holds the arguments to
 * it. */
#pragma once

#include "sandbox/monitor/settings.h"

/* That process is `reach` with this argument. On descriptor 3 it finds the configuration, with the
 * task as its number, the server's request as its data, and the manifest's texts as descriptors. */
#define PLANNER_ARGUMENT "--plan-for-monitor"
enum {
    PLANNER_FD = 3
};

/* The reply has the plan as its data, with any pinned program; or the list as its texts. */
bool planner_ask(const Monitor *monitor, PlannerTask task, Bytes request, Message *reply,
                 Error *error);
