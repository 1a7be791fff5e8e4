/* What an MCP server asks of its client. All is closed but what the manifest opens. */
#pragma once

#include "call/context.h"

/* As a client declares them. The caller frees this, as it does the next. */
json_t *server_capabilities(const McpServer *server);
/* An object with the `result` or the `error`. Adds to `asked_us` how long the client took. */
json_t *server_request_answer(Call *call, const json_t *request, uint64_t *asked_us);
