/* The checks of what the gates read. */
#include "base/fold.h"
#include "policy/manifest/checks.h"

enum {
    DEFAULT_CANDIDATES = 18,
    DEFAULT_HALF_LIFE_MS = 14 * 24 * 60 * 60 * 1000,
    DEFAULT_IDLE_EXPIRY_MS = 30 * 60 * 1000,
    DEFAULT_APPROVAL_EXPIRY_MS = 60 * 60 * 1000,
};

/* That very name, or else one that a tool may take for it; or NULL. */
static const char *property_spelled(json_t *properties, const char *name)
{
    const char *property;
    json_t *schema;
    if (json_object_get(properties, name))
        return name;
    json_object_foreach(properties, property, schema)
        if (names_alike(property, name))
            return property;
    return NULL;
}

/* The schema knows better than English which singular is meant. */
static void check_value_rule(Manifest *manifest, const Tool *tool, ValueRule *rule)
{
    json_t *properties = json_object_get(tool->input_schema.root, "properties");
    bool is_known = !properties;
    for_each(name, rule->names) {
        const char *property = property_spelled(properties, *name);
        if (!property)
            continue;
        is_known = true;
        *name = property;
        rule->noun = name == rule->names.items ? rule->noun : property;
    }
    rule->is_declared = is_known && properties;
    bool takes_sql = tool->gates.sql_arguments.count || property_spelled(properties, "sql");
    if (!is_known && !(takes_sql && names_alike(rule->noun, "table")))
        problem_add(&manifest->warnings, rule->line,
                    "`%s` rules the argument `%s` or `%s`, and `input_schema` has neither; check "
                    "the spelling",
                    rule->key, rule->noun, rule->names.items[0]);
}

static void check_tool_rules(Manifest *manifest, Tool *tool)
{
    const BreakerRule *breaker = &tool->gates.breaker;
    if (breaker->line) {
        require_key(manifest, breaker->line, breaker->failures.line, "breaker", "`failures`");
        require_key(manifest, breaker->line, breaker->cool_down.line, "breaker", "`cool_down`");
    }
    for_each(entry, tool->scan.accepted) {
        require_key(manifest, entry->line, entry->call.line, "entry", "`call`");
        require_key(manifest, entry->line, entry->reason.line, "entry", "`reason`");
    }
    for_each(rule, tool->gates.value_rules)
        check_value_rule(manifest, tool, rule);
    if (tool->level.value == LEVEL_ADMIN && !tool->gates.require_approval.value)
        problem_add(&manifest->warnings, tool->gates.require_approval.line,
                    "an admin tool always needs approval; remove `require_approval: false`");
    if (tool->gates.risk.value && !manifest->risk.threshold.line)
        problem_add(&manifest->warnings, tool->gates.risk.line,
                    "`risk` decides nothing without `risk.approval_threshold`; set that");
}

static void check_agent_rules(Manifest *manifest, const DeclaredNames *known, AgentRules rules,
                              bool denies)
{
    for_each(rule, rules) {
        require_key(manifest, rule->line, rule->tools.count || rule->groups.count, "rule",
                    "`tool` or `toolgroup`");
        check_names(manifest, rule->tools, &known->tools);
        check_names(manifest, rule->groups, &known->groups);
        if (denies && (rule->per_minute.line || rule->per_day.line || rule->cost_per_day.line ||
                       rule->require_approval.line))
            problem_add(&manifest->problems, rule->line,
                        "a `deny` rule lets nothing through, so `quota` and `require_approval` "
                        "mean nothing in it; move them to an `allow` rule");
    }
}

static void check_agent(Manifest *manifest, const DeclaredNames *known, const Agent *agent)
{
    const Agent *first = agent->name.text ? manifest_agent(manifest, agent->name.text) : agent;
    check_unique(manifest, "agent", agent->line, agent->name, first == agent ? 0 : first->line);
    check_agent_rules(manifest, known, agent->allow, false);
    check_agent_rules(manifest, known, agent->deny, true);
    check_agent_rules(manifest, known, agent->may_request, false);
    if (!agent->roles.line)
        return;
    const Namespace roles = {"role", "this agent's `roles`", agent->roles};
    for_each(rule, agent->allow)
        check_names(manifest, rule->roles, &roles);
    for_each(rule, agent->may_request)
        check_names(manifest, rule->roles, &roles);
    for_each(rule, agent->deny)
        check_names(manifest, rule->roles, &roles);
}

static void check_stage(Manifest *manifest, const DeclaredNames *known, const Stage *stage)
{
    const Stage *first = stage->name.text ? manifest_stage(manifest, stage->name.text) : stage;
    check_unique(manifest, "stage", stage->line, stage->name, first == stage ? 0 : first->line);
    check_names(manifest, stage->tools, &known->tools);
    check_names(manifest, stage->required_tools, &known->tools);
    check_names(manifest, stage->sources, &known->sources);
}

static void check_extensions(Manifest *manifest, const DeclaredNames *known)
{
    Namespace either = {"data source or tool", "`reach`"};
    for_each(name, known->sources.names)
        list_add(&manifest->arena, &either.names, *name);
    for_each(name, known->tools.names)
        list_add(&manifest->arena, &either.names, *name);
    check_names(manifest, manifest->auto_approved, &either);
    for_each(name, manifest->auto_approved) {
        const Tool *tool = manifest_tool(manifest, name->text);
        if (tool && !tool_is_harmless(tool) && !manifest_source(manifest, name->text))
            problem_add(&manifest->problems, name->line,
                        "%s has a side effect or is an admin tool, so only a person may grant it; "
                        "remove it from `auto_approve`",
                        name->text);
    }
}

static void check_risk(Manifest *manifest)
{
    const RiskRules *risk = &manifest->risk;
    if (risk->rules.count && !risk->threshold.line)
        problem_add(&manifest->problems, risk->rules.line,
                    "these rules decide nothing without `approval_threshold`; set it beside them");
    for_each(rule, risk->rules) {
        bool has_test = rule->above.line || rule->equals.line || rule->matches.line;
        require_key(manifest, rule->line, rule->add.line, "rule", "`add`");
        require_key(manifest, rule->line, rule->argument.line || rule->environments.line, "rule",
                    "`argument` or `environment`");
        if (rule->argument.line)
            require_key(manifest, rule->line, has_test, "rule", "`above`, `equals` or `matches`");
        else if (rule->environments.line)
            require_key(manifest, rule->line, !has_test, "rule", "`argument` to test");
    }
}

/* Once any weight is given, those that are left out are 0. */
static void check_selection(Manifest *manifest, const DeclaredNames *known)
{
    SelectionRules *rules = &manifest->selection;
    int weights_line = rules->relevance.line ?: rules->usage.line ?: rules->success_rate.line ?: rules->response_size.line;
    if (!weights_line) {
        rules->relevance.value = 400;
        rules->usage.value = 350;
        rules->success_rate.value = 150;
        rules->response_size.value = 100;
    }
    if (!(rules->relevance.value | rules->usage.value | rules->success_rate.value |
          rules->response_size.value))
        problem_add(&manifest->problems, weights_line, "all the `weights` are 0; raise one");
    amount_default(&rules->max_candidates, DEFAULT_CANDIDATES);
    amount_default(&rules->half_life, DEFAULT_HALF_LIFE_MS);
    check_names(manifest, rules->pin, &known->tools);
    check_names(manifest, rules->suppress, &known->tools);
    for_each(name, rules->pin)
        if (texts_contain(rules->suppress, name->text))
            problem_add(&manifest->problems, name->line,
                        "%.200s is under both `pin` and `suppress`; keep one", name->text);
}

void check_rules(Manifest *manifest, const DeclaredNames *known)
{
    amount_default(&manifest->session.idle_expiry, DEFAULT_IDLE_EXPIRY_MS);
    amount_default(&manifest->approvals.expiry, DEFAULT_APPROVAL_EXPIRY_MS);
    for_each(tool, manifest->tools)
        check_tool_rules(manifest, tool);
    for_each(agent, manifest->agents)
        check_agent(manifest, known, agent);
    for_each(stage, manifest->stages)
        check_stage(manifest, known, stage);
    if (manifest->auto_approved.count)
        check_extensions(manifest, known);
    check_risk(manifest);
    check_selection(manifest, known);
    check_idle_rules(manifest);
}
