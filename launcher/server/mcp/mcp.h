/* The MCP server. Each call and each list is a request, for a worker of its own or the sidecar. */
#pragma once

#include "server/mcp/settings.h"

/* Serves standard input until it ends and all is answered, or until a signal. */
bool mcp_run(McpSettings settings, Error *error);
