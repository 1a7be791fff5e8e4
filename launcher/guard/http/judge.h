/* Finds out what a request would do, and asks the plan about each way that a server might read it.
 */
#pragma once

#include "guard/http/exchange.h"

/* Whether its body could change the verdict. */
bool judge_needs_body(Exchange *exchange);

typedef struct {
    HttpVerdict verdict;
    const char *statement; /* for the record: POST, or GraphQL mutation */
    const char *excuse;    /* where a refusal is only a probe: why */
} Judgement;

/* With `is_whole`, the request's flow holds all of the body that judge_needs_body() asked for. */
Judgement judge_request(Exchange *exchange, bool is_whole);
/* A server's reply can show that a path is a git repository. */
void judge_see_reply(Exchange *exchange);
