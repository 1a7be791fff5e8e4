/* A call of an MCP server's tool, in the place of launch(). */
#pragma once

#include "call/context.h"

bool call_server(Call *call, Error *error);
