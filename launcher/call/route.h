/* How a call's reply goes back. Zero is plain output on this process's own streams. */
#pragma once

#include "base/link.h"
#include "output/result.h"

typedef struct {
    bool captures_output;
    bool is_plain;   /* even if captured, the caller gets the bytes themselves and no JSON */
    bool is_for_mcp; /* the reply has to fit in one message */
    Link *link;      /* to a caller in another process; or NULL */
    /* These give news before the call returns. Either may be NULL. */
    void (*announce_wait)(void *context, const char *approval_id);
    void (*deliver)(void *context, Result *result);
    void *context;
    /* The tool's own word on how far it is; or NULL. `total` is 0 and `message` NULL for none. It
     * never waits, so a report may be lost. The message has to have passed the output rules. */
    void (*report_progress)(void *context, double progress, double total, const char *message);
    /* Puts a request of MCP to the caller's own client, and waits. Returns an object with the
     * `result` or the `error`; or NULL where the caller has gone or stays silent. May be NULL. */
    json_t *(*ask_client)(void *context, json_t *request);
} ReplyRoute;
