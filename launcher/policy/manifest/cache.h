/* Keeps large manifests parsed, in the state folder, so that a call pays little for the tools that
 * it does not call. An entry counts only for the very text that it came from, and the very code. */
#pragma once

#include "base/buffer.h"
#include "policy/manifest/manifest.h"

/* As manifest_load, but other tools than `tool` may lack the keys that `Key.is_own` marks. */
bool manifest_load_cached(Manifest *manifest, const char *path, const char *state_folder,
                          const char *tool, Error *error);

/* A valid manifest's tree as flat bytes, from which one call takes what it needs without parsing
 * YAML. It leaves the other tools' keys that `Key.is_own` marks, which are most of a large file. */

/* Adds the tree of a manifest that has loaded. */
void flat_tree_write(Buffer *flat, const Manifest *manifest);
/* The tree for a call of `tool`, whose texts stay in `flat`; or NULL where that is cut short. */
const Node *flat_tree_read(Arena *arena, Bytes flat, const char *tool);
