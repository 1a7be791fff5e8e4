/* Carries out a plan. Three processes share the work: the launcher, which goes on to supervise; its
 * child, the keeper, which owns the tool's process tree; and the tool. */
#pragma once

#include <signal.h>

#include "base/link.h"
#include "call/observer.h"
#include "sandbox/ebpf/slots.h"
#include "sandbox/setup/cgroup.h"
#include "sandbox/setup/landlock.h"
#include "sandbox/setup/pid_range.h"

/* The signal state that the launcher was started with, which the tool gets as after an exec. */
typedef struct {
    sigset_t mask;
    bool ignores_children;
} CallerSignals;

typedef struct {
    const Plan *plan;
    Cgroup *cgroup;
    const CallerSignals *signals;
    EbpfSlot *ebpf;
    int landlock_abi;  /* 0 where its promises are waived */
    int streams[3];    /* the tool's standard streams; -1 for the launcher's own */
    Strings secrets;   /* NAME=VALUE */
    uint64_t spent_us; /* of the timeout, by earlier attempts */

    Arena *arena;
    Link *link;
    const Observer *observer;
    const Manifest *manifest;
    Ruleset ruleset;
    pid_t keeper;
    bool has_user_namespace;
    bool shows_groups;  /* of the caller's, which that namespace hides, through the broker */
    PidRange pid_range; /* of its PID namespace */
    int channel;        /* to the keeper */
    int listener;       /* for seccomp notifications */
    int root;           /* the tool's / */
} Sandbox;

/* Whether the LSM programs enforce the plan. Landlock then plays no part. */
static inline bool sandbox_uses_ebpf(const Sandbox *sandbox)
{
    return sandbox->ebpf->slot;
}

static inline bool sandbox_hides_reads(const Sandbox *sandbox)
{
    return sandbox->plan->reads_unseen && sandbox->landlock_abi && !sandbox_uses_ebpf(sandbox);
}

typedef enum {
    START_FINE,
    START_NO_EBPF,
    START_NO_NAMESPACES,
    START_FAILED,
} Start;

/* The start has three steps, so that the launcher can do its own work beside the others'. */

/* Starts the keeper, which makes the layout. */
Start sandbox_spawn(Sandbox *sandbox, Error *error);
/* Once the cgroup is made: lets the keeper start the tool's process, if the layout holds. */
Start sandbox_release(Sandbox *sandbox, Error *error);
/* Returns when that process is confined. Its execve then waits for the supervisor's answer. */
bool sandbox_await(Sandbox *sandbox, Error *error);

/* For when the keeper has reported the end: lets it leave its namespaces beside the launcher's
 * work. */
void sandbox_let_go(Sandbox *sandbox);
/* Ends whatever still runs, and returns when it has gone. */
void sandbox_stop(Sandbox *sandbox);
