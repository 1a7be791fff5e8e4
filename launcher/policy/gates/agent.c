/* Under `agents`, a call needs a rule that allows it, and none that denies it. */
#include "base/value.h"
#include "policy/gates/checks.h"

/* What the rules are held against. */
typedef struct {
    Arena *arena;
    const Tool *tool;
    const CallerNames *names;
    json_t *arguments;
    const Session *session;
} AgentCall;

static const char *first_unlisted_field(const AgentCall *call, const AgentRule *rule)
{
    const char *name;
    json_t *value;
    json_object_foreach(call->arguments, name, value)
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
static bool denies(const AgentCall *call, const AgentRule *rule)
{
    const CallerNames *who = call->names;
    return rule_names_tool(rule, call->tool) &&
           (!who->environment || texts_admit(rule->environments, who->environment)) &&
           (!who->role || texts_admit(rule->roles, who->role)) &&
           (!rule->fields.line || value_holds(NULL, call->arguments, is_field_of, rule));
}

/* NULL where its `when` holds; else what it asks for. */
static const char *unmet_condition(const AgentCall *call, const AgentRule *rule)
{
    Arena *arena = call->arena;
    const CallerNames *who = call->names;
    const char *field = first_unlisted_field(call, rule);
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

const char *agent_grant_name(Arena *arena, const char *tool, const char *agent)
{
    return arena_format(arena, "%s for %s", tool, agent);
}

static void add_allowances(const AgentCall *call, const Agent *agent, AgentRules rules,
                           Allowances *allowances, Error *error)
{
    for_each(rule, rules) {
        if (!rule_names_tool(rule, call->tool))
            continue;
        const char *unmet = unmet_condition(call, rule);
        if (unmet)
            error_set(error, REASON_POLICY_DENIED, rule->line, "the agent %s may call %s only %s",
                      agent->name.text, call->tool->name.text, unmet);
        else
            list_add(call->arena, allowances, (Allowance){agent, rule});
    }
}

static bool agent_allows(const AgentCall *call, const Agent *agent, Allowances *allowances,
                         Error *error)
{
    const char *name = agent->name.text;
    const char *tool = call->tool->name.text;
    for_each(rule, agent->deny)
        if (denies(call, rule))
            return fail_at(error, REASON_POLICY_DENIED, rule->line,
                           "a deny rule keeps the agent %s from this call of %s; use another tool",
                           name, tool);

    size_t earlier = allowances->count;
    error_set(error, REASON_POLICY_DENIED, agent->allow.line ?: agent->line,
              "no rule allows the agent %s to call %s; use another tool", name, tool);
    add_allowances(call, agent, agent->allow, allowances, error);
    if (agent->may_request.count &&
        session_has(call->session, NOTE_AGENT_GRANTS, agent_grant_name(call->arena, tool, name)))
        add_allowances(call, agent, agent->may_request, allowances, error);
    return allowances->count > earlier;
}

/* The issuers of its token, the first one first, and then the caller. */
static Strings agents_behind(Arena *arena, const Principal *who)
{
    Strings names = {0};
    for (size_t i = who->chain.count + 1; i-- > 0;) {
        const char *name =
            i ? json_string_at(who->chain.items[i - 1].scope, "agent") : who->names.agent;
        if (name && !strings_contain(names, name))
            list_add(arena, &names, name);
    }
    return names;
}

bool gate_agent_is_known(const GateInput *input, const Principal *who, Error *error)
{
    const Manifest *manifest = input->manifest;
    if (!manifest->agents.line)
        return true;
    Strings names = agents_behind(input->arena, who);
    if (!names.count)
        return fail_at(error, REASON_POLICY_DENIED, manifest->agents.line,
                       "only the manifest's agents may call its tools; name one with --agent");
    if (!manifest_agent(manifest, names.items[0]))
        return fail_at(error, REASON_POLICY_DENIED, manifest->agents.line,
                       "`%.200s` is not one of the manifest's agents; check its spelling, or have "
                       "it added under `agents`",
                       names.items[0]);
    const char *role = who->names.role;
    for_each(name, names) {
        const Agent *agent = manifest_agent(manifest, *name);
        if (agent && role && !texts_admit(agent->roles, role))
            return fail_at(error, REASON_POLICY_DENIED, agent->roles.line,
                           "the agent %s may not act in the role `%.200s`; its roles are: %s",
                           *name, role, texts_join(input->arena, agent->roles));
    }
    return true;
}

/* The first acts by its own right. A sub-agent's rules, if it has any, only narrow that. */
bool gate_agent(const GateInput *input, const Tool *tool, const Principal *who, json_t *arguments,
                Allowances *allowances, Error *error)
{
    const AgentCall call = {input->arena, tool, &who->names, arguments, &who->session};
    if (!gate_agent_is_known(input, who, error))
        return false;
    Strings names = agents_behind(input->arena, who);
    for_each(name, names) {
        const Agent *agent = manifest_agent(input->manifest, *name);
        if (agent && !agent_allows(&call, agent, allowances, error))
            return false;
    }
    for_each(allowance, *allowances)
        gate_cite(input, allowance->rule->line);
    return true;
}
