/* Drafts a manifest's tools from those that servers have listed. */
#pragma once

#include "ci/import/draft.h"

typedef LIST(Draft) Drafts;

/* Returns a list, for the caller to free. A server that only reads loses its write grants. */
json_t *draft_tools(Drafts drafts, const Manifest *manifest);
