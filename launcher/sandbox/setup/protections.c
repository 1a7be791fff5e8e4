#include "sandbox/setup/protections.h"

#include <sys/syscall.h>

#include "base/words.h"

#define NO_LANDLOCK                                                                                \
    "this kernel has no Landlock of ABI 2 or later; use Linux 6.1 or later, with `landlock` in "   \
    "its lsm= list"
#define IO_URING "io_uring works past the seccomp filter; remove it from `sandbox.syscalls`"

/* `lack` says why the mechanism does not hold for this call, or is NULL. */
typedef struct {
    const char *mechanism;
    const char *lack;
} Mechanism;

static Mechanism limit(Amount amount, const char *mechanism, const char *lack)
{
    if (!amount.value || (!mechanism && !amount.line)) /* lifted, or a default that may lapse */
        return (Mechanism){NO_PROTECTION};
    return (Mechanism){mechanism, mechanism ? NULL : lack};
}

static bool brokers_a_grant(const Plan *plan)
{
    for_each(grant, plan->grants)
        if (grant->origin == ORIGIN_MANIFEST && grant->extent == EXTENT_TREE &&
            grant->kernel_rights != grant->rights)
            return true;
    return false;
}

bool protections_assess(const Sandbox *sandbox, Protections *protections, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    const Plan *plan = sandbox->plan;
    const Limits *limits = &plan->limits;
    const Cgroup *cgroup = sandbox->cgroup;
    bool is_apart = plan->layout == LAYOUT_NAMESPACES;
    const char *io_uring = plan_names_syscall(plan, SYS_io_uring_setup) ? IO_URING : NULL;
    const char *ebpf = sandbox_uses_ebpf(sandbox) ? "ebpf" : NULL;
    const char *landlock = ebpf || sandbox->landlock_abi ? NULL : NO_LANDLOCK;

    const Mechanism holdings[PROMISE_COUNT] = {
        [PROMISE_FILES] = {ebpf ?: "landlock", landlock ?: io_uring},
        [PROMISE_DENY] = {ebpf
                              ?: brokers_a_grant(plan) ? "broker"
                                                       : "landlock",
                          landlock ?: io_uring},
        [PROMISE_NETWORK] = {ebpf ?: "broker", io_uring},
        [PROMISE_SYSCALLS] = {"seccomp"},
        [PROMISE_ISOLATION] = {is_apart ? "namespaces" : "broker", landlock},
        [PROMISE_LIFETIME] = {is_apart ? "pid_namespace" : "keeper"},
        [PROMISE_MEMORY] = limit(limits->memory, cgroup->has.memory ? "cgroup" : "sampled", NULL),
        [PROMISE_PROCESSES] =
            limit(limits->processes, cgroup->has.pids ? "cgroup" : "sampled", NULL),
        [PROMISE_CPU] = limit(limits->cpu, cgroup->has.cpu ? "cgroup" : NULL,
                              "the call has no cgroup v2 with the cpu controller; name a delegated "
                              "one with --cgroup, or use `systemd-run --user --scope -p "
                              "Delegate=yes`"),
        [PROMISE_SCRATCH] = limit(limits->scratch, is_apart ? "tmpfs" : NULL,
                                  "this host gives no mount namespace for a tmpfs; allow user "
                                  "namespaces, or run as root"),
        [PROMISE_TIMEOUT] = limit(limits->timeout, "timer", NULL),
        [PROMISE_AUDIT] = {sandbox_hides_reads(sandbox) ? "journal_without_reads" : "journal"},
        [PROMISE_REQUESTS] = {plan_requests_protection(plan), plan->routes.count ? io_uring : NULL},
    };

    const char *missing = "";
    const char *first_lack = NULL;
    for (int promise = 0; promise < PROMISE_COUNT; promise++) {
        const Mechanism *holding = &holdings[promise];
        protections->by[promise] = holding->lack ? NO_PROTECTION : holding->mechanism;
        if (!holding->lack || (plan->waived >> promise & 1) ||
            (first_lack && holding->lack != first_lack))
            continue;
        first_lack = holding->lack;
        missing = arena_join(&arena, missing, ", ", word_name(PROMISE_WORDS, promise));
    }
    return !first_lack ||
           fail_at(error, REASON_PROTECTION_UNAVAILABLE, plan->declared.line,
                   "cannot hold %s: %s. To run without, add `allow_missing: [%s]` to the tool's "
                   "sandbox, or pass --allow-missing",
                   missing, first_lack, missing);
}
