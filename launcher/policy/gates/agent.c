/* Under `agents`, a call needs a rule that allows it, and none that denies it. */
#include "base/value.h"
#include "policy/gates/gate.h"

static const char *first_unlisted_field(const Admission *admission, const AgentRule *rule)
{
    const char *name;
    json_t *value;
    json_object_foreach(admission->given_arguments, name, value)
        if (!texts_admit(rule->fields, name))
            return name;
    return NULL;
}

static bool is_field_of(const char *name, const json_t *value, const void *rule)
{
    (void)value;
    return name && texts_contain_alike(((const AgentRule *)rule)->fields, name);
}

/* Claiming no role or environment is no way round a deny rule. */
static bool denies(const Admission *admission, const AgentRule *rule)
{
    const Identity *who = &admission->request->identity;
    return rule_names_tool(rule, admission->tool) &&
           (!who->environment || texts_admit(rule->environments, who->environment)) &&
           (!who->role || texts_admit(rule->roles, who->role)) &&
           (!rule->fields.line || value_holds(NULL, admission->given_arguments, is_field_of, rule));
}

/* NULL where its `when` holds; else what it asks for. */
static const char *unmet_condition(const Admission *admission, const AgentRule *rule)
{
    Arena *arena = admission->arena;
    const Identity *who = &admission->request->identity;
    const char *field = first_unlisted_field(admission, rule);
    if (!texts_admit(rule->environments, who->environment))
        return arena_format(arena, "in these environments: %s",
                            texts_join(arena, rule->environments));
    if (!texts_admit(rule->roles, who->role))
        return arena_format(arena, "for a user in one of these roles: %s",
                            texts_join(arena, rule->roles));
    return field ? arena_format(arena, "without the argument `%.200s`; it may pass: %s", field,
                                texts_join(arena, rule->fields))
                 : NULL;
}

static bool agent_allows(Admission *admission, const Agent *agent, Error *error)
{
    const char *name = agent->name.text;
    const char *tool = admission->tool->name.text;
    const char *role = admission->request->identity.role;
    if (role && !texts_admit(agent->roles, role))
        return fail_at(error, REASON_POLICY_DENIED, agent->roles.line,
                       "the agent %s may not act in the role `%.200s`; its roles are: %s", name,
                       role, texts_join(admission->arena, agent->roles));
    for_each(rule, agent->deny)
        if (denies(admission, rule))
            return fail_at(error, REASON_POLICY_DENIED, rule->line,
                           "a deny rule keeps the agent %s from this call of %s; use another tool",
                           name, tool);

    size_t earlier = admission->allowances.count;
    error_set(error, REASON_POLICY_DENIED, agent->allow.line ?: agent->line,
              "no rule allows the agent %s to call %s; use another tool", name, tool);
    for_each(rule, agent->allow) {
        if (!rule_names_tool(rule, admission->tool))
            continue;
        const char *unmet = unmet_condition(admission, rule);
        if (unmet)
            error_set(error, REASON_POLICY_DENIED, rule->line, "the agent %s may call %s only %s",
                      name, tool, unmet);
        else
            list_add(admission->arena, &admission->allowances, (Allowance){agent, rule});
    }
    return admission->allowances.count > earlier;
}

/* The issuers of its token, the first one first, and then the caller. */
static Strings agents_behind(const Admission *admission)
{
    Strings names = {0};
    for (size_t i = admission->chain.count + 1; i-- > 0;) {
        const char *name = i ? row_text(admission->chain.items[i - 1].scope, "agent")
                             : admission->request->identity.agent;
        if (name && !strings_contain(names, name))
            list_add(admission->arena, &names, name);
    }
    return names;
}

/* The first acts by its own right. A sub-agent's rules, if it has any, only narrow that. */
bool gate_agent(Admission *admission, Error *error)
{
    const Manifest *manifest = admission->manifest;
    if (!manifest->agents.line)
        return true;
    Strings names = agents_behind(admission);
    if (!names.count)
        return fail_at(error, REASON_POLICY_DENIED, manifest->agents.line,
                       "only the manifest's agents may call its tools; name one with --agent");
    if (!manifest_agent(manifest, names.items[0]))
        return fail_at(error, REASON_POLICY_DENIED, manifest->agents.line,
                       "`%.200s` is not one of the manifest's agents; check its spelling, or have "
                       "it added under `agents`",
                       names.items[0]);
    for_each(name, names) {
        const Agent *agent = manifest_agent(manifest, *name);
        if (agent && !agent_allows(admission, agent, error))
            return false;
    }
    for_each(allowance, admission->allowances)
        admission_cite(admission, allowance->rule->line);
    return true;
}
