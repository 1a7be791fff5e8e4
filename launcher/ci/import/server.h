/* Drafts a server, its sources and its sandbox from a client's entry. */
#pragma once

#include "ci/import/draft.h"

bool draft_server(Draft *draft, const json_t *entry, Error *error);
