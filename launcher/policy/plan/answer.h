/* The answer to a person's question about one access. */
#pragma once

#include "policy/plan/request_target.h"

/* The part of a question that is the guard's to answer, once the connection is allowed. */
typedef struct {
    RequestTarget target;
    Service service; /* as far as the question names it; not guarded where there is no such part */
    Peer peer;
} RequestQuestion;

typedef struct {
    bool is_allowed;
    bool is_probe;      /* refused, but no violation */
    const char *target; /* resolved */
    const char *why;
    const char *hint; /* NULL where it is allowed */
    int line;         /* that decides */
    const char *note; /* what the answer cannot know; or NULL */
    RequestQuestion rest;
} PlanAnswer;
