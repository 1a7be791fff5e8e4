/* Writes entries as YAML, by themselves or into a manifest whose own text stays as it is. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* `entries` has a list for each of some keys under `reach`. `text` is a valid manifest, or empty
 * for a new one. */
bool manifest_text_add(Buffer *text, json_t *entries, Error *error);
/* The same on a manifest as JSON. */
void manifest_json_add(json_t *manifest, json_t *entries);
