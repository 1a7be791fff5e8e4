/* The tools of a request to a model's API, or of MCP's `tools/list`. */
#pragma once

#include "output/call_output.h"
#include "server/tool_list/formats.h"

/* Fails where the API would refuse the list, and no rewriting helps. */
bool definitions_print(const ToolList *list, ListingForm form, CallOutput *printed, Error *error);
