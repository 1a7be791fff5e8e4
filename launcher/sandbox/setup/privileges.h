/* Users and capabilities: the tool's for good, and the supervisor's while it acts for the tool. */
#pragma once

#include <sys/capability.h>

#include "policy/plan/plan.h"

bool privileges_include(cap_value_t capability);
/* Whether the launcher has what the plan hands on: its capabilities, and the right to switch users.
 */
bool privileges_check(const Plan *plan, Error *error);

/* Leaves this process the plan's user and exactly its capabilities, with no way to more. */
bool privileges_drop(const Plan *plan, Error *error);

/* What the launcher had before it took on the tool's identity. */
typedef struct {
    cap_t capabilities;
    uid_t uid;
    uid_t real_uid;
    gid_t gid;
    gid_t real_gid;
} SavedPrivileges;

/* Gives this process the tool's IDs and effective capabilities, so that the kernel refuses the
 * broker what it would refuse the tool. Call both with one thread. */
bool privileges_assume(const Plan *plan, SavedPrivileges *saved, Error *error);
void privileges_resume(const Plan *plan, SavedPrivileges *saved);
/* Makes effective either all that this thread may have, or the plan's capabilities alone. */
bool privileges_raise(const Plan *plan, bool fully);
