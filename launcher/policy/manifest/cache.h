/* Keeps large manifests parsed, in the state folder, so that a call pays little for the tools that
 * it does not call. An entry counts only for the very text that it came from, and the very code. */
#pragma once

#include "policy/manifest/manifest.h"

/* As manifest_load, but other tools than `tool` may lack the keys that `Key.is_own` marks. */
bool manifest_load_cached(Manifest *manifest, const char *path, const char *state_folder,
                          const char *tool, Error *error);
