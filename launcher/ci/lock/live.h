/* Asks a server which tools it has now. */
#pragma once

#include "call/host.h"

/* Its tools by name, as the lock has them, for the caller to free; or NULL. `notes` gets what a
 * person should know of the server's start. */
json_t *live_tools(Arena *arena, const Host *host, const McpServer *server, Strings *notes,
                   Error *error);
