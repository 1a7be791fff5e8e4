/* A manifest's text as the archive keeps it. */
#pragma once

#include "base/buffer.h"
#include "base/file.h"

/* Adds a valid manifest's text to `copy`, less the values under each `sandbox.env`. Every line
 * keeps its number, since records name rules by that. */
void manifest_copy_make(Bytes text, Buffer *copy);
