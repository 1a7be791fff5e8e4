/* A server with a `url`. Its command is Reach's bridge, which the guard holds to that one path. */
#pragma once

#include "policy/manifest/model.h"

#define BRIDGE_PROGRAM "reach-bridge"

/* Gives the server its command. */
void check_remote(Manifest *manifest, McpServer *server);
/* The source's lists as they hold for this tool. */
RequestRules rules_for_tool(Arena *arena, const Manifest *manifest, const Tool *tool,
                            const Source *source);
