/* A plan as JSON. */
#pragma once

#include "policy/manifest/model.h"
#include "policy/plan/plan.h"

json_t *plan_json(const Plan *plan, const Manifest *manifest, const Tool *tool);
/* What a person approves: the same for the same call, whatever terminal it is made from, and
 * whatever lines have moved in the manifest. */
json_t *plan_approval_terms(const Plan *plan, const Manifest *manifest, const Tool *tool);
/* What an approval is bound to beside that, and nobody is shown: the versions of the command's
 * files, and the values of the variables that are passed on. */
json_t *plan_approval_fingerprint(const Plan *plan, const Tool *tool);
/* named_files.c: the version of each file that the caller's words name, by its path. */
json_t *plan_named_files(const Plan *plan);
