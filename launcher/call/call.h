/* One call, from the request to the result: gates, plan, sandbox, supervision, record. */
#pragma once

#include "call/host.h"
#include "call/observer.h"
#include "call/route.h"

typedef struct {
    Request request;
    Caller caller;
    Host host;
    ReplyRoute route;
    const Observer *observer; /* or NULL */
} CallInput;

/* Each takes over the process's signals, and leaves them blocked, so a process serves one call. The
 * caller frees the result. */
void call_run(const CallInput *input, Result *result);
/* Records a request that was refused before it could be made whole. */
void call_refuse(const CallInput *input, const Error *refusal, Result *result);
/* Starts the server of `host->manifest` confined, with no leave to write, and ends it again.
 * Returns its tools by name, each as the lock has them; or NULL. `notes` gets what it was refused.
 */
json_t *call_list_server(const Host *host, const McpServer *server, Strings *notes, Arena *arena,
                         Error *error);
