/* What a worker does with its request. */
#pragma once

#include "base/link.h"
#include "server/workers/server.h"

/* On an approval that the MCP client's user decides, where `approvals.elicit` lets them. */
typedef enum {
    USER_UNDECIDED,
    USER_APPROVES,
    USER_DENIES,
} UserAnswer;

/* What the server says beside the request, and no client can. */
typedef struct {
    Caller caller;       /* without its `via` */
    bool loads_manifest; /* for itself, and again after a wait */
    bool can_elicit;
    UserAnswer verdict; /* of the MCP client's user, on the request's approval */
} WorkerOptions;

void dispatch_request(const Server *server, Link link, Bytes line, WorkerOptions options,
                      Store *store);
