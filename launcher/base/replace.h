/* Replaces a person's file in one step, so that a reader sees all of the old or all of the new. */
#pragma once

#include "base/file.h"

/* A symlink is followed, and a file that exists keeps its mode and owner. A new one gets `mode`,
 * less the umask. On failure errno says why. */
bool replace_file(const char *path, const char *data, size_t size, unsigned mode);
