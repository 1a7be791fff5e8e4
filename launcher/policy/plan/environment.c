/* The tool's environment. */
#include <unistd.h>

#include "policy/plan/planner.h"

/* Each is the start of NAME=VALUE: the search path, then locale, time zone and terminal. */
static const char *const INHERITED[] = {
    "PATH=", "LANG=",      "LANGUAGE=", "LC_",      "TZ=",
    "TERM=", "COLORTERM=", "NO_COLOR=", "COLUMNS=", "LINES=",
};

static void put_entry(Planner *planner, const char *entry)
{
    for_each(old, planner->plan->environment)
        if (strncmp(*old, entry, strcspn(entry, "=") + 1) == 0) {
            *old = entry;
            return;
        }
    list_add(planner->arena, &planner->plan->environment, entry);
}

void set_variable(Planner *planner, const char *name, const char *value)
{
    put_entry(planner, arena_format(planner->arena, "%s=%s", name, value));
}

bool plan_environment(Planner *planner, Error *error)
{
    const SandboxSettings *sandbox = &planner->tool->sandbox;
    set_variable(planner, "PATH", "/usr/local/bin:/usr/bin:/bin");
    for (char **entry = environ; *entry; entry++)
        for (size_t i = 0; i < COUNT(INHERITED); i++)
            if (starts_with(*entry, INHERITED[i]) && strchr(*entry, '='))
                put_entry(planner, arena_copy(planner->arena, *entry));
    set_variable(planner, "HOME", planner->plan->scratch);
    set_variable(planner, "TMPDIR", planner->plan->scratch);

    for_each(name, sandbox->pass_env) {
        const char *value = getenv(name->text);
        if (value)
            set_variable(planner, name->text, value);
    }
    for_each(variable, sandbox->env) {
        const char *value;
        if (!expand_prefix(planner, (Text){variable->value, variable->line}, &value, error))
            return false;
        if (strstr(value, "$PATH") || strstr(value, "$HOME") || strstr(value, "${"))
            add_warning(
                planner, variable->line,
                "%s is passed as it is written: only a leading ~/, $CWD or $SCRATCH expands",
                variable->name);
        set_variable(planner, variable->name, value);
    }

    const char *agent = planner->input->request.agent;
    set_variable(planner, "REACH_ID", planner->plan->id);
    set_variable(planner, "REACH_TOOL",
                 planner->tool->served.server.text ?: planner->tool->name.text);
    set_variable(planner, "REACH_AGENT", agent ? agent : "");
    return true;
}
