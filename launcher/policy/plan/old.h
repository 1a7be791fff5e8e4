/* The earlier names, for the files that still use them. */
#pragma once

#include "base/text.h"
#include "policy/manifest/manifest.h"
#include "policy/plan/account.h"
#include "policy/plan/input.h"
#include "policy/plan/sources.h"

struct PlanInput;
bool plan_make(Plan *plan, Arena *arena, const struct PlanInput *input, Error *error);

#define Withholding WithheldSource
#define Withholdings WithheldSources
#define withholding_of withheld_source
#define plan_shown_argv(plan) ((plan)->shown_argv)
#define plan_terms(plan) plan_approval_terms(plan, (plan)->manifest, (plan)->tool)
#define plan_fingerprint(plan) plan_approval_fingerprint(plan, (plan)->tool)
#define plan_reaches(plan, source) plan_reads_source(plan, (plan)->manifest, source)
