/* One of Reach's messages as an HTTP request, and what comes back for it as lines of output. */
#pragma once

#include <curl/curl.h>

#include "call/bridge/event_stream.h"
#include "call/bridge/session.h"
#include "call/mcp/lines.h"

typedef struct Transfer {
    struct Transfer *next;
    Session *session;
    CURL *curl;
    struct curl_slist *headers;
    Buffer line;
    ServerMessage message; /* in that line */
    bool was_sent;
    bool is_resumed;
    bool is_too_large;

    Buffer body; /* of a reply that is no event stream */
    EventStream events;
    Buffer answer;
    uint64_t due_us; /* when to resume it, or to stop waiting for its end; or 0 */
} Transfer;

/* NULL where the line is no JSON-RPC. */
Transfer *transfer_make(Session *session, const char *line, size_t size);
/* The request that ends the session. */
Transfer *transfer_make_delete(Session *session);
/* Prints its answer, or why it has none. False where it is to be resumed at `due_us` instead. */
bool transfer_end(Transfer *transfer, CURLcode code);
void transfer_free(Transfer *transfer);
