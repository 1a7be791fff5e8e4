/* How this host runs calls. Whoever starts the process chooses it, and no request can. */
#pragma once

#include "policy/gates/input.h"
#include "sandbox/client/monitor.h"

/* What the processes of MCP servers hang on, so that none outlives its owner or serves another. */
typedef struct {
    pid_t owner;
    int lifeline; /* a pipe's reading end; only the owner has the other */
    int held;
    Digest key;
} Residents;

typedef struct {
    const char *manifest_path;  /* NULL: the usual places */
    const Manifest *manifest;   /* stands for that path; or NULL */
    const char *state_folder;   /* NULL: the usual place */
    Store *opened_store;        /* by a worker, ahead of its call; or NULL */
    const char *cgroup;         /* NULL: the process's own */
    MonitorLink *monitor;       /* a server's; NULL for one of the call's own */
    const Residents *residents; /* a server's; NULL for ones that end with the call */
    Enforcer enforcer;
    unsigned allow_missing; /* a bit for each Promise */
    SidecarSettings sidecar;
} Host;

/* Without an owner where no pipe can be made. */
Residents residents_open(void);
/* Asks them all to end. */
void residents_close(Residents *residents);
