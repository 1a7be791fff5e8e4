/* The part of a question that goes by a server's name: a look-up, TLS, or a request of HTTP. */
#pragma once

#include "policy/plan/answer.h"

void ask_look_up(Arena *arena, const Plan *plan, const char *name, PlanAnswer *answer);
/* `answer` has allowed the connection to the peer for which `asked` stands. */
void ask_site(Arena *arena, const Plan *plan, Operation operation, const Endpoint *asked,
              const RequestQuestion *question, PlanAnswer *answer);
