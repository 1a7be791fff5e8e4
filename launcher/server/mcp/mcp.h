/* The MCP server. Each call and each list is an order, for a worker of its own or the sidecar. */
#pragma once

#include "server/workers/server.h"

typedef struct {
    Server *server;     /* NULL where the sidecar has the tools */
    const char *socket; /* or NULL */
    Caller caller;
    Request request; /* the names and the token of each call, and how long it waits for a person */
    const char *version;
} McpSettings;

/* Serves standard input until it ends and all is answered, or until a signal. */
bool mcp_run(McpSettings settings, Error *error);
