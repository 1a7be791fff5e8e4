/* Users and capabilities: how each of Reach's processes gives up what it does not need. */
#pragma once

#include <sys/capability.h>

#include "policy/plan/plan.h"

#define CAPABILITY(number) (UINT64_C(1) << (number))
#define ALL_CAPABILITIES UINT64_MAX
/* To see every path that a manifest can name, and to hold off writers from a pinned program. */
#define PLANNING_CAPABILITIES (CAPABILITY(CAP_DAC_READ_SEARCH) | CAPABILITY(CAP_LEASE))

/* All that this thread may use. */
uint64_t privileges_held(void);
bool privileges_include(cap_value_t capability);
/* Whether this process has what the plan hands on: its capabilities, and the right to switch users.
 */
bool privileges_check(const Plan *plan, Error *error);

/* Takes on the account's IDs for good, and keeps its capabilities in effect. An account without a
 * name is the one that it has. */
bool privileges_switch(const Account *account, Error *error);
/* Puts those of the held ones into effect, and no other. */
bool privileges_use(uint64_t capabilities, Error *error);
/* Gives up all others. A program that it runs as root would get them back. */
bool privileges_narrow(uint64_t capabilities, Error *error);
/* The slow part of what follows, which a parent can do once for itself and its child. */
bool privileges_lower_ceiling(uint64_t handed_on, Error *error);
/* Gives up all others for good, with any second user ID, and then tries to get them back. A program
 * that it runs has those that are `handed_on`. */
bool privileges_drop(uint64_t kept, uint64_t handed_on, Error *error);
/* What a tool's supervisor and keeper need: its own, and a way to reach it under another user ID.
 */
uint64_t privileges_to_watch(const Plan *plan);
