/* What one JSON Schema may accept that another does not. Where that cannot be told, it says so too.
 */
#pragma once

#include "base/text.h"

/* A sentence for each way in which `wide` may be the wider. */
Strings schema_widenings(Arena *arena, const json_t *narrow, const json_t *wide);
