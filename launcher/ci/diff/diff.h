/* What each tool, agent and stage gains and loses from one manifest to another. */
#pragma once

#include "policy/manifest/manifest.h"

/* A list of objects with `change` (gain or loss), `kind`, `name`, `what`, and the `rule`, which is
 * a line of either. The caller frees it. */
json_t *manifests_diff(const Manifest *old, const Manifest *new);
