/* A result as MCP gives it to a model: the reason and what to do instead, and never how to widen
 * the manifest. */
#pragma once

#include "output/result.h"

/* Adds a CallToolResult, as one line. */
void mcp_result_add(Buffer *line, const Result *result);
/* The schema of its `structuredContent`. Takes that of the tool's output. */
json_t *mcp_result_schema(json_t *of_output);

/* The official clients hang up at a message of 10 MiB. This much of one is for the tool's two
 * streams, once they are escaped. */
#define MCP_MOST_BYTES (9 * MIB)
