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
} ReplyRoute;
