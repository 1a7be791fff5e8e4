/* A valid manifest's tree as flat bytes, from which one call takes what it needs without parsing
 * YAML. It leaves the other tools' keys that `Key.is_own` marks, which are most of a large file. */
#pragma once

#include "base/buffer.h"
#include "policy/manifest/manifest.h"
#include "policy/manifest/tree.h"

/* Adds the tree of a manifest that has loaded. */
void frozen_add(Buffer *frozen, const Manifest *manifest);
/* The tree for a call of `tool`, whose texts stay in `frozen`; or NULL where that is cut short. */
const Node *frozen_thaw(Arena *arena, Bytes frozen, const char *tool);
