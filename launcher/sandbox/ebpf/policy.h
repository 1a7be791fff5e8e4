/* Compiles a plan for the LSM programs. Like the plan, this makes no privileged call. */
#pragma once

#include "bpf/policy.h"
#include "policy/plan/plan.h"

enum {
    MACHINE_BITS = 64
};

/* The deny rule of the glob that ends at each bit of each machine; NULL for a watch. */
typedef struct {
    const DenyRule *at[MAX_MACHINES][MACHINE_BITS];
} GlobRules;

/* Fails with `protection_unavailable` where the programs could not hold the plan. It writes only
 * the parts of `policy` that it uses, so that may hold an earlier call's. */
bool policy_compile(const Plan *plan, Policy *policy, GlobRules *deny_rules, Error *error);
