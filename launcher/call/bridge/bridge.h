/* Stands in for a remote MCP server: lines on its standard streams become Streamable HTTP. */
#pragma once

/* Returns once it has ended the session, at BRIDGE_END or at the end of its input. */
void bridge_run(const char *url);
