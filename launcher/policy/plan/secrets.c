/* Where the tool's secrets come from. No tool may touch any secret's file: not even its own. */
#include "policy/plan/planner.h"

static bool place_secret(Planner *planner, Secret secret, bool is_own, Error *error)
{
    const char *name = secret.variable.text;
    const char *value = name ? getenv(name) : NULL;
    if (value && *value && equal(value, plan_variable(planner->plan, name) ?: ""))
        return fail_at(error, REASON_MANIFEST_INVALID, secret.line,
                       "$%s is a secret, and every tool inherits it; keep it in another variable",
                       name);
    if (secret.file.text) {
        if (!expand_path(planner, secret.file, &secret.file.text, error))
            return false;
        deny_path(planner, secret.file.text,
                  (DenyRule){.rights = RIGHTS_ALL,
                             .why = "it holds a secret, or is on the way to one",
                             .line = secret.line});
        if (is_own && planner->input->faults && access(secret.file.text, R_OK) < 0)
            add_warning(planner, secret.line, "the secret %s is in %s: %m", secret.name,
                        secret.file.text);
    }
    if (is_own && !secret.is_guards)
        list_add(planner->arena, &planner->plan->secret_names, secret.name);
    return true;
}

bool plan_secrets(Planner *planner, Error *error)
{
    for_each(tool, planner->manifest->tools)
        for_each(secret, tool->run.secrets)
            if ((tool == planner->tool ||
                 (!planner->input->is_only_checked && !secret->is_guards)) &&
                !place_secret(planner, *secret, tool == planner->tool, error))
                return false;
    for_each(server, planner->manifest->servers)
        for_each(secret, server->lister.run.secrets)
            if ((&server->lister == planner->tool ||
                 (!planner->input->is_only_checked && !secret->is_guards)) &&
                !place_secret(planner, *secret, &server->lister == planner->tool, error))
                return false;
    for_each(source, planner->manifest->sources) /* even if no tool names it */
        for_each(secret, source->secrets)
            if (!texts_contain(planner->tool->sources, source->name.text) &&
                !planner->input->is_only_checked && !place_secret(planner, *secret, false, error))
                return false;
    return true;
}
