/* The part of a question that the guard would decide. For question.c alone. */
#pragma once

#include "policy/plan/answer.h"
#include "policy/plan/request_target.h"

typedef struct {
    Operation operation;
    RequestTarget target;
    Service service; /* as far as the question names it */
    Peer peer;
} RequestQuestion;

/* `answer` comes as the one that allows the connection. Fails only for a name that is none. */
bool ask_request(Arena *arena, const Plan *plan, const RequestQuestion *question,
                 PlanAnswer *answer, Error *error);
