/* What the MCP server is started with. */
#pragma once

#include "server/workers/server.h"

typedef struct {
    Server *server;     /* NULL where the sidecar has the tools */
    const char *socket; /* or NULL */
    Caller caller;
    Request request; /* the names and the token of each call, and how long it waits for a person */
} McpSettings;
