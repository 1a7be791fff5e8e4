/* The tool's environment. */
#include <unistd.h>

#include "base/text.h"
#include "policy/manifest/values.h"
#include "policy/plan/parts.h"

/* Each is the start of NAME=VALUE: the search path, then locale, time zone and terminal. */
static const char *const INHERITED[] = {
    "PATH=", "LANG=",      "LANGUAGE=", "LC_",      "TZ=",
    "TERM=", "COLORTERM=", "NO_COLOR=", "COLUMNS=", "LINES=",
};

static const char **find_entry(const Plan *plan, const char *name, size_t length)
{
    for_each(entry, plan->environment)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return entry;
    return NULL;
}

static void put_entry(Plan *plan, const char *entry)
{
    const char **old = find_entry(plan, entry, strcspn(entry, "="));
    if (old)
        *old = entry;
    else
        list_add(plan->arena, &plan->environment, entry);
}

static void set_variable(Plan *plan, const char *name, const char *value)
{
    put_entry(plan, arena_format(plan->arena, "%s=%s", name, value));
}

const char *plan_variable(const Plan *plan, const char *name)
{
    const char **entry = find_entry(plan, name, strlen(name));
    return entry ? *entry + strlen(name) + 1 : NULL;
}

bool expand_prefix(const Plan *plan, Text text, const char **expanded, Error *error)
{
    *expanded = text.text;
    if (starts_with(text.text, "~/") || after_variable(text.text, "$CWD") ||
        after_variable(text.text, "$SCRATCH"))
        return expand_path(plan, text, expanded, error);
    return true;
}

bool plan_environment(Plan *plan, const PlanInput *input, Error *error)
{
    const SandboxSettings *sandbox = &plan->tool->sandbox;
    set_variable(plan, "PATH", "/usr/local/bin:/usr/bin:/bin");
    for (char **entry = environ; *entry; entry++)
        for (size_t i = 0; i < COUNT(INHERITED); i++)
            if (starts_with(*entry, INHERITED[i]) && strchr(*entry, '='))
                put_entry(plan, arena_copy(plan->arena, *entry));
    set_variable(plan, "HOME", plan->scratch);
    set_variable(plan, "TMPDIR", plan->scratch);

    for_each(name, sandbox->pass_env) {
        const char *value = getenv(name->text);
        if (value)
            set_variable(plan, name->text, value);
    }
    for_each(variable, sandbox->env) {
        const char *value;
        if (!expand_prefix(plan, (Text){variable->value, variable->line}, &value, error))
            return false;
        if (strstr(value, "$PATH") || strstr(value, "$HOME") || strstr(value, "${"))
            add_warning(
                plan, variable->line,
                "%s is passed as it is written: only a leading ~/, $CWD or $SCRATCH expands",
                variable->name);
        set_variable(plan, variable->name, value);
    }

    const char *agent = input->request.agent;
    set_variable(plan, "REACH_ID", plan->id);
    set_variable(plan, "REACH_TOOL", plan->tool->name.text);
    set_variable(plan, "REACH_AGENT", agent ? agent : "");
    return true;
}
