/* How this host runs calls. Whoever starts the process chooses it, and no request can. */
#pragma once

#include "policy/gates/input.h"
#include "sandbox/client/monitor.h"

typedef struct {
    const char *manifest_path; /* NULL: the usual places */
    const Manifest *manifest;  /* stands for that path; or NULL */
    const char *state_folder;  /* NULL: the usual place */
    Store *opened_store;       /* by a worker, ahead of its call; or NULL */
    const char *cgroup;        /* NULL: the process's own */
    MonitorLink *monitor;      /* a server's; NULL for one of the call's own */
    Enforcer enforcer;
    unsigned allow_missing; /* a bit for each Promise */
    SidecarSettings sidecar;
} Host;
