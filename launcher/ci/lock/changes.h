/* How one lock differs from another. */
#pragma once

#include "policy/manifest/model.h"

/* For each tool that differs: `kind` and `name` of what has it, `tool`, `change` (added, removed or
 * changed), `used_by`, and `fields`, each with `path`, `old` and `new`. The caller frees the list.
 */
json_t *lock_changes(const Manifest *manifest, const json_t *old, const json_t *new);
