/* A session has so many calls, rows and bytes, and so much cost. A call without one is its own. */
#include "policy/gates/checks.h"

#define REMEDY "; finish with what it has, or ask for `reach session reset`"

bool gate_budget(const GateInput *input, const char *tool, uint64_t cost, const Session *session,
                 Error *error)
{
    Arena *arena = input->arena;
    const SessionRules *rules = &input->manifest->session;
    const struct {
        const char *what;
        uint64_t used;
        Amount limit;
        Unit unit;
    } counts[] = {{"calls", session->calls, rules->calls, UNIT_COUNT},
                  {"rows", session->rows, rules->rows, UNIT_COUNT},
                  {"bytes", session->bytes, rules->bytes, UNIT_BYTES}};
    for (size_t i = 0; i < COUNT(counts) && session->id; i++)
        gate_cite(input, counts[i].limit.line);
    gate_cite(input, rules->cost.line);
    for (size_t i = 0; i < COUNT(counts); i++)
        if (counts[i].limit.value && counts[i].used >= counts[i].limit.value)
            return fail_at(error, REASON_QUOTA_EXCEEDED, counts[i].limit.line,
                           "the session has used up its %s, %s" REMEDY, counts[i].what,
                           amount_format(arena, counts[i].unit, counts[i].limit.value));
    if (!rules->cost.value || !cost || session->cost + cost <= rules->cost.value)
        return true;
    return fail_at(error, REASON_QUOTA_EXCEEDED, rules->cost.line,
                   "%s costs %s, and the session has spent %s of its %s" REMEDY, tool,
                   amount_format(arena, UNIT_COST, cost),
                   amount_format(arena, UNIT_COST, session->cost),
                   amount_format(arena, UNIT_COST, rules->cost.value));
}
