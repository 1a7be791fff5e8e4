/* A session has so many calls, rows and bytes, and so much cost. A call without one is its own. */
#include "policy/gates/gate.h"

#define REMEDY "; finish with what it has, or ask for `reach session reset`"

bool gate_budget(Admission *admission, Error *error)
{
    Arena *arena = admission->arena;
    const SessionRules *rules = &admission->manifest->session;
    const Session *session = &admission->session;
    const Tool *tool = admission->tool;
    const struct {
        const char *what;
        uint64_t used;
        Amount limit;
        Unit unit;
    } counts[] = {{"calls", session->calls, rules->calls, UNIT_COUNT},
                  {"rows", session->rows, rules->rows, UNIT_COUNT},
                  {"bytes", session->bytes, rules->bytes, UNIT_BYTES}};
    for (size_t i = 0; i < COUNT(counts) && session->id; i++)
        admission_cite(admission, counts[i].limit.line);
    admission_cite(admission, rules->cost.line);
    for (size_t i = 0; i < COUNT(counts); i++)
        if (counts[i].limit.value && counts[i].used >= counts[i].limit.value)
            return fail_at(error, REASON_QUOTA_EXCEEDED, counts[i].limit.line,
                           "the session has used up its %s, %s" REMEDY, counts[i].what,
                           amount_format(arena, counts[i].unit, counts[i].limit.value));
    if (!rules->cost.value || !tool->gates.cost.value ||
        session->cost + tool->gates.cost.value <= rules->cost.value)
        return true;
    return fail_at(error, REASON_QUOTA_EXCEEDED, rules->cost.line,
                   "%s costs %s, and the session has spent %s of its %s" REMEDY, tool->name.text,
                   amount_format(arena, UNIT_COST, tool->gates.cost.value),
                   amount_format(arena, UNIT_COST, session->cost),
                   amount_format(arena, UNIT_COST, rules->cost.value));
}
