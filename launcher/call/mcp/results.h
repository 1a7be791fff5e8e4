/* A server's answer to a call, as the output of a tool. */
#pragma once

#include "call/mcp/lines.h"

typedef struct {
    Buffer text;
    Buffer structured;  /* JSON, or empty */
    Buffer attachments; /* a JSON list, or empty */
    bool is_error;
} ServerOutput;

/* With `is_of_tool` the result has content. Any other is itself the output. */
ServerOutput server_output_of(const ServerMessage *response, bool is_of_tool);
void server_output_free(ServerOutput *output);
