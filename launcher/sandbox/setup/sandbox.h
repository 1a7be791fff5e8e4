/* One call's sandbox, as its own processes know it: the one that sets it up and goes on to
 * supervise; its child, the keeper, which owns the tool's process tree; and the tool. */
#pragma once

#include <linux/filter.h>

#include "sandbox/ebpf/slots.h"
#include "sandbox/host/privileges.h"
#include "sandbox/protocol/message.h"
#include "sandbox/setup/landlock.h"

typedef struct {
    Arena *arena;
    const Plan *plan;
    Launch launch;
    Strings secrets;  /* NAME=VALUE */
    int launcher;     /* the socket to it */
    pid_t alone_with; /* the launcher, where it may step aside for the cgroup; else -1 */
    bool has_monitor;
    bool is_trusted; /* the plan, so that its paths are followed with the monitor's privilege */
    bool overrides_modes; /* the monitor can */

    Cgroup *cgroup;
    EbpfSlot *ebpf;
    int landlock_abi; /* 0 where its promises are waived */
    Ruleset ruleset;
    pid_t keeper;
    bool has_user_namespace;
    bool shows_groups;        /* of the caller's, which that namespace hides, through the broker */
    PidRange pid_range;       /* of its PID namespace */
    int channel;              /* between the supervisor and the keeper */
    int listener;             /* for seccomp notifications */
    int scratch;              /* as scratch_make_root returns it */
    int root;                 /* the tool's / */
    pid_t guard;              /* -1 where there is none */
    int guard_socket;         /* on which it gets the tool's connections */
    struct sock_fprog filter; /* the tool's */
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

/* The capabilities with which the plan's paths may be followed. */
static inline uint64_t sandbox_path_powers(const Sandbox *sandbox)
{
    return sandbox->is_trusted ? ALL_CAPABILITIES : CAPABILITY(CAP_SYS_ADMIN);
}
