/* The tools of a request to a model's API, or of MCP's `tools/list`. */
#pragma once

#include "server/tool_list/forms.h"

/* Fails where the API would refuse the list, and no rewriting helps. */
bool definitions_print(const Menu *menu, ListingForm form, Printout *printout, Error *error);
