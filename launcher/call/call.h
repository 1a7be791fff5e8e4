/* One call, from the request to the result: gates, plan, sandbox, supervision, record. */
#pragma once

#include "output/result.h"

/* Each takes over the process's signals, and leaves them blocked, so a process serves one call. The
 * caller frees the result. */
void call_run(const Request *request, Result *result);
/* Records a request that was refused before it could be made whole. */
void call_refuse(const Request *request, const Error *refusal, Result *result);
