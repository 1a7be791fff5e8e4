/* What a client asks of a server, and the line that says so. docs/reference/protocol.md
 * has the protocol. */
#pragma once

#include "server/tool_list/listing.h"

#define LONGEST_REQUEST (8 * MIB)

typedef enum {
    REQUEST_CALL,
    REQUEST_TOOLS,
} RequestKind;

typedef struct {
    RequestKind kind;
    Request call; /* only what is the caller's to choose */
    OutputFormat form;
    bool has_streams; /* the client's own follow */
    bool wants_progress;
    bool takes_requests; /* of an MCP server, for its own client */
    Listing listing;
    const char *server_option; /* one that it gives, though that is the server's to do; or NULL */
} ClientRequest;

/* The options that `server_option` can name. */
extern const char *const SERVER_OPTIONS[5];
bool check_server_option(const char *option, Error *error);

void client_request_write(const ClientRequest *request, Buffer *line);
bool client_request_read(Arena *arena, Bytes line, ClientRequest *request, Error *error);
/* Whether it is one of W3C Trace Context. */
bool is_traceparent(const char *text);
