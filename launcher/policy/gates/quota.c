/* The quota of each rule that allows an agent's call, over all its sessions. */
#include "base/value.h"
#include "policy/gates/gate.h"
#include "policy/gates/window.h"

#define MINUTE_MS UINT64_C(60000)
#define DAY_MS (MINUTE_MS * 60 * 24)

static json_t *set_of(Texts texts)
{
    json_t *set = json_object();
    for_each(text, texts)
        json_object_set_new(set, text->text, json_null());
    return set;
}

/* By what the rule says and not by its line, so that an edit elsewhere keeps the count. */
static const char *meter_of(Arena *arena, const Allowance *allowance, const char *unit)
{
    const AgentRule *rule = allowance->rule;
    SCOPED_JSON json_t *name =
        json_pack("[s s o o o o o]", unit, allowance->agent->name.text, set_of(rule->tools),
                  set_of(rule->groups), set_of(rule->environments), set_of(rule->roles),
                  set_of(rule->fields));
    return value_key(arena, name);
}

bool gate_quota(Admission *admission, Error *error)
{
    Arena *arena = admission->arena;
    Windows windows = {0};
    for_each(allowance, admission->allowances) {
        const struct {
            Amount limit;
            Unit unit;
            uint64_t window_ms;
            const char *words;
        } quotas[] = {
            {allowance->rule->per_minute, UNIT_COUNT, MINUTE_MS, "calls a minute"},
            {allowance->rule->per_day, UNIT_COUNT, DAY_MS, "calls a day"},
            {allowance->rule->cost_per_day, UNIT_COST, DAY_MS, "in cost a day"},
        };
        for (size_t i = 0; i < COUNT(quotas); i++) {
            bool is_cost = quotas[i].unit == UNIT_COST;
            if (quotas[i].limit.value)
                list_add(
                    arena, &windows,
                    (Window){
                        meter_of(arena, allowance, is_cost ? "cost" : "calls"),
                        is_cost ? admission->tool->gates.cost.value : 1, quotas[i].limit.value,
                        quotas[i].window_ms,
                        quotas[i].window_ms == DAY_MS ? REASON_QUOTA_EXCEEDED : REASON_RATE_LIMITED,
                        quotas[i].limit.line,
                        arena_format(arena, "the agent %s has a quota of %s %s",
                                     allowance->agent->name.text,
                                     amount_format(arena, quotas[i].unit, quotas[i].limit.value),
                                     quotas[i].words)});
        }
    }
    return windows_have_room(admission, windows, error);
}
