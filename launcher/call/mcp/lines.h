/* The messages of an MCP server, one on each line, and Reach's to it. */
#pragma once

#include "base/json_scan.h"

#define MCP_HANDSHAKE_VERSION "2025-11-25"
/* The bridge's notification that a request gets no answer, with `text` and `may_have_run`. */
#define BRIDGE_FAILED "reach/failed"
/* Reach's, that it is to end the session and exit. Another process may be keeping its input open.
 */
#define BRIDGE_END "reach/end"

typedef struct {
    json_t *whole;      /* NULL where the line is no JSON-RPC */
    const char *method; /* NULL for a response */
    Span id;            /* as it is written; or no span */
    Span structured;    /* a result's structured content, likewise, so that no digit is lost */
} ServerMessage;

/* The line ends with a NUL, and may be changed. The spans point into it. */
ServerMessage server_message_read(char *line, size_t size);
void server_message_free(ServerMessage *message);

typedef struct {
    const char *id;
    const char *method;
    json_t *params;        /* which is taken */
    const char *arguments; /* JSON text, to stand under `arguments` in those; or NULL */
} ServerRequest;

/* Without an ID it is a notification. */
void server_request_write(Buffer *line, ServerRequest request);
/* `fields`, which is taken, has the `result` or the `error`. */
void server_response_write(Buffer *line, Span id, json_t *fields);
/* What revision 2026-07-28, which has no handshake, wants in each request's `_meta`. */
json_t *modern_meta(json_t *capabilities);
