/* Which data sources a call can read, whether or not its tool names them. */
#pragma once

#include "policy/manifest/model.h"
#include "policy/plan/plan.h"

/* Whether it can read any part of the source, under whatever grant. True where the source's paths
 * cannot be looked up. */
bool plan_reads_source(const Plan *plan, const Manifest *manifest, const Source *source);
