/* Rules that hold a call back, but could never apply. A misspelling there would go unnoticed, since
 * every call still works. */
#include "base/text.h"
#include "policy/manifest/checks.h"

/* The names of one kind that the tools declare. */
typedef struct {
    Texts names;
    bool is_open; /* some tool declares none, and so takes any */
} Vocabulary;

typedef struct {
    Vocabulary arguments;
    Vocabulary environments;
    bool has_cost;
} Declared;

static Declared gather(Manifest *manifest)
{
    Declared declared = {0};
    for_each(tool, manifest->tools) {
        json_t *properties = json_object_get(tool->input_schema.root, "properties");
        const char *name;
        json_t *schema;
        json_object_foreach(properties, name, schema)
            list_add(&manifest->arena, &declared.arguments.names, (Text){name});
        for_each(environment, tool->gates.environments)
            list_add(&manifest->arena, &declared.environments.names, *environment);
        declared.arguments.is_open |= !properties;
        declared.environments.is_open |= !tool->gates.environments.line;
        declared.has_cost |= tool->gates.cost.value > 0;
    }
    return declared;
}

/* Where any name may come, only one that is nearly a declared one is suspect. */
static void check_word(Manifest *manifest, const char *kind, Text word, const Vocabulary *known)
{
    if (!word.text || manifest->warnings.overflowed || texts_contain(known->names, word.text))
        return;
    Spelling spelling = nearest_name(known->names, word.text);
    if (spelling.best || !known->is_open)
        problem_add(&manifest->warnings, word.line,
                    "no tool declares the %s `%.200s`, so this rule may never apply%s", kind,
                    word.text,
                    spelling_advice(&manifest->arena, &spelling, "; check the spelling"));
}

static void check_argument(Manifest *manifest, Text name, const Declared *declared)
{
    if (name.text && strchr(name.text, '.') && !texts_contain(declared->arguments.names, name.text))
        problem_add(&manifest->problems, name.line,
                    "`%.200s` would be one argument's whole name, and no path into one; name a "
                    "top-level argument, or declare this one in `input_schema`",
                    name.text);
    else
        check_word(manifest, "argument", name, &declared->arguments);
}

static void check_environments(Manifest *manifest, Texts names, const Declared *declared)
{
    for_each(name, names)
        check_word(manifest, "environment", *name, &declared->environments);
}

static void check_deny_rule(Manifest *manifest, const AgentRule *rule, const Declared *declared)
{
    const Texts conditions[] = {rule->environments, rule->roles, rule->fields};
    for (size_t i = 0; i < COUNT(conditions); i++)
        if (conditions[i].line && !conditions[i].count)
            problem_add(&manifest->problems, conditions[i].line,
                        "with an empty condition this rule would deny nothing; fill it in, or "
                        "remove it to deny always");
    check_environments(manifest, rule->environments, declared);
    for_each(field, rule->fields)
        check_argument(manifest, *field, declared);
}

static void check_cost(Manifest *manifest, Amount quota, const Declared *declared)
{
    if (quota.value && !declared->has_cost)
        problem_add(&manifest->warnings, quota.line,
                    "no tool has a `cost`, so this quota is never reached; give the tools one");
}

/* A misspelt action declares a tool of its own, and leaves the one meant without its rules. */
static void check_action(Manifest *manifest, const Tool *action)
{
    Spelling spelling = {.typed = action->name.text};
    for_each(tool, manifest->tools)
        if (!tool->is_action && tool->name.text)
            spelling_offer(&spelling, tool->name.text);
    if (spelling.best)
        problem_add(&manifest->warnings, action->name.line,
                    "the action `%s` declares a new tool, which has no `command`%s",
                    action->name.text, spelling_advice(&manifest->arena, &spelling, ""));
}

void check_idle_rules(Manifest *manifest)
{
    const Declared declared = gather(manifest);
    check_cost(manifest, manifest->session.cost, &declared);
    for_each(agent, manifest->agents) {
        for_each(rule, agent->allow)
            check_cost(manifest, rule->cost_per_day, &declared);
        for_each(rule, agent->may_request)
            check_cost(manifest, rule->cost_per_day, &declared);
        for_each(rule, agent->deny)
            check_deny_rule(manifest, rule, &declared);
    }
    for_each(rule, manifest->risk.rules) {
        check_argument(manifest, rule->argument, &declared);
        check_environments(manifest, rule->environments, &declared);
    }
    for_each(name, manifest->redacted) /* it may name an argument deep inside another */
        check_word(manifest, "argument", *name, &(Vocabulary){declared.arguments.names, true});
    for_each(tool, manifest->tools)
        if (tool->is_action && tool->name.text && !tool->run.command.count &&
            !manifest->warnings.overflowed)
            check_action(manifest, tool);
}
