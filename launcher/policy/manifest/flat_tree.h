/* A valid manifest's tree as flat bytes, from which one call takes what it needs without parsing
 * YAML. It leaves the other tools' keys that `Key.is_own` marks, which are most of a large file. */
#pragma once

#include "base/buffer.h"
#include "policy/manifest/manifest.h"
#include "policy/yaml/tree.h"

/* Adds the tree of a manifest that has loaded. */
void flat_tree_write(Buffer *flat, const Manifest *manifest);
/* The tree for a call of `tool`, whose texts stay in `flat`; or NULL where that is cut short. */
const Node *flat_tree_read(Arena *arena, Bytes flat, const char *tool);
