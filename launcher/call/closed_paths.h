/* How a root sidecar's server and planner see behind a folder that is closed to them: they ask the
 * monitor. */
#pragma once

#include "policy/plan/input.h"
#include "sandbox/client/monitor.h"

ClosedPaths closed_paths_of_server(MonitorLink *monitor);
ClosedPaths closed_paths_of_planner(void);
