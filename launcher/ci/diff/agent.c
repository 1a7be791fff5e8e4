#include "ci/diff/agent.h"

#include "base/text.h"

static const AgentRule ALWAYS;

static bool is_conditional(const AgentRule *rule)
{
    return rule->environments.line || rule->roles.line || rule->fields.line;
}

static const char *conditions_of(Arena *arena, const AgentRule *rule)
{
    const Texts conditions[] = {rule->environments, rule->roles, rule->fields};
    const char *const words[] = {"in", "as", "with"};
    const char *text = "";
    for (size_t i = 0; i < COUNT(conditions); i++)
        if (conditions[i].line)
            text = arena_join(arena, text, " ",
                              arena_format(arena, "%s %s", words[i], listed(arena, conditions[i])));
    return text;
}

static void demand_of_calls(const Collector *collector, const Tool *tool, const AgentRule *when,
                            const char *what, Unit unit, Amount amount)
{
    Arena *arena = collector->arena;
    const char *number = unit == UNIT_SCORE ? "" : amount_format(arena, unit, amount.value);
    if (amount.value)
        add_term(collector,
                 (Term){true, arena_format(arena, "%s %s", tool->name.text, what), SHAPE_RULE,
                        arena_join(arena, number, *conditions_of(arena, when) ? " " : "",
                                   conditions_of(arena, when)),
                        amount.line, amount.value, .detail = when, .requires = tool->name.text});
}

/* The only rule that lets a call through holds for each call, whatever its conditions. A quota is
 * one count for all the tools of its rule, so splitting the rule widens it. */
static void list_allowance(const Collector *collector, const Tool *tool, const AgentRule *rule,
                           bool is_only)
{
    Arena *arena = collector->arena;
    const AgentRule *when = is_only ? &ALWAYS : rule;
    add_term(collector, (Term){false, arena_format(arena, MAY_CALL " %s", tool->name.text),
                               SHAPE_RULE, conditions_of(arena, rule), rule->line, .detail = rule});
    demand_of_calls(collector, tool, when, "needs approval", UNIT_SCORE,
                    (Amount){(uint64_t)rule->require_approval.value, rule->require_approval.line});
    size_t first = collector->entity->terms.count;
    demand_of_calls(collector, tool, when, "has calls a minute:", UNIT_COUNT, rule->per_minute);
    demand_of_calls(collector, tool, when, "has calls a day:", UNIT_COUNT, rule->per_day);
    demand_of_calls(collector, tool, when, "has a cost a day:", UNIT_COST, rule->cost_per_day);
    for (size_t i = first; i < collector->entity->terms.count; i++) {
        Term *quota = &collector->entity->terms.items[i];
        for_each(other, collector->manifest->tools)
            if (other != tool && rule_names_tool(rule, other))
                list_add(arena, &quota->items, other->name);
        if (quota->items.count)
            quota->text = arena_format(arena, "%s, with others: %s", quota->text,
                                       texts_join(arena, quota->items));
    }
}

static void list_for_tool(const Collector *collector, const Agent *agent, const Tool *tool)
{
    size_t allowances = 0;
    for_each(rule, agent->deny)
        if (rule_names_tool(rule, tool) && !is_conditional(rule))
            return;
    for_each(rule, agent->allow)
        allowances += rule_names_tool(rule, tool);
    for_each(rule, agent->allow)
        if (rule_names_tool(rule, tool))
            list_allowance(collector, tool, rule, allowances == 1);
    for_each(rule, agent->deny)
        if (allowances && rule_names_tool(rule, tool))
            demand_of_calls(collector, tool, rule, "is denied", UNIT_SCORE,
                            (Amount){1, rule->line});
}

void list_agent(const Collector *collector, const Agent *agent)
{
    demand_among(collector, "its roles are", agent->roles);
    if (agent->uid.line)
        grant(collector, "the sidecar takes its name from the user",
              arena_format(collector->arena, "%u", (unsigned)agent->uid.value), agent->uid.line);
    for_each(tool, collector->manifest->tools)
        list_for_tool(collector, agent, tool);
}
