/* Answers a query of the tool's resolver from the plan alone, so that none leaves the call. */
#pragma once

#include "base/buffer.h"
#include "policy/plan/plan.h"

typedef struct {
    const char *refused; /* the name, as the tool has spelled it; NULL where the plan has it */
    const char *excuse;  /* why that is only a probe; or NULL */
} DnsVerdict;

/* False, with no reply, for what is no query. */
bool dns_answer(Arena *arena, const Plan *plan, Bytes query, Buffer *reply, DnsVerdict *verdict);
/* What a person could change so that the name is found. */
const char *lookup_hint(Arena *arena, const Plan *plan, const char *name);
