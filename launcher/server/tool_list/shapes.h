/* A tool's schemas as its caller should know them. The caller frees each. */
#pragma once

#include "policy/manifest/manifest.h"

/* As it was written, but always of an object, and with no `true` or `false` for a property. */
json_t *shape_of_input(const Tool *tool);
/* What still holds once the output is filtered, masked, scrubbed and cut, since a client rejects a
 * result that does not fit. NULL where nothing is known. */
json_t *shape_of_output(const Manifest *manifest, const Tool *tool);
