/* A session has so many calls, and so much cost. A call without one is its own. */
#include <inttypes.h>

#include "gate/gate.h"

#define REMEDY "; finish with what it has, or ask for `reach session reset`"

bool gate_budget(Admission *admission, Error *error)
{
    Arena *arena = admission->arena;
    const SessionRules *rules = &admission->manifest->session;
    const Session *session = &admission->session;
    const Tool *tool = admission->tool;
    if (rules->calls.value && session->calls >= rules->calls.value)
        return fail_at(error, REASON_QUOTA_EXCEEDED, rules->calls.line,
                       "the session has used up its calls, %" PRIu64 REMEDY, rules->calls.value);
    if (!rules->cost.value || !tool->cost.value ||
        session->cost + tool->cost.value <= rules->cost.value)
        return true;
    return fail_at(error, REASON_QUOTA_EXCEEDED, rules->cost.line,
                   "%s costs %s, and the session has spent %s of its %s" REMEDY, tool->name.text,
                   amount_format(arena, UNIT_COST, tool->cost.value),
                   amount_format(arena, UNIT_COST, session->cost),
                   amount_format(arena, UNIT_COST, rules->cost.value));
}
