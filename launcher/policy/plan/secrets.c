/* Where the tool's secrets come from. No tool may touch any secret's file: not even its own. */
#include "policy/plan/parts.h"

static bool place_secret(Plan *plan, Secret secret, bool is_own, Error *error)
{
    const char *name = secret.variable.text;
    const char *value = name ? getenv(name) : NULL;
    if (value && *value && equal(value, plan_variable(plan, name) ?: ""))
        return fail_at(error, REASON_MANIFEST_INVALID, secret.line,
                       "$%s is a secret, and every tool inherits it; keep it in another variable",
                       name);
    if (secret.file.text) {
        if (!expand_path(plan, secret.file, &secret.file.text, error))
            return false;
        deny_path(plan, secret.file.text,
                  (DenyRule){.rights = RIGHTS_ALL,
                             .why = "it holds a secret, or is on the way to one",
                             .line = secret.line});
        if (is_own && plan->faults && access(secret.file.text, R_OK) < 0)
            add_warning(plan, secret.line, "the secret %s is in %s: %m", secret.name,
                        secret.file.text);
    }
    if (is_own)
        list_add(plan->arena, &plan->secrets, secret);
    return true;
}

bool plan_secrets(Plan *plan, const PlanInput *input, Error *error)
{
    (void)input;
    for_each(tool, plan->manifest->tools)
        for_each(secret, tool->run.secrets)
            if ((tool == plan->tool || !plan->is_only_checked) &&
                !place_secret(plan, *secret, tool == plan->tool, error))
                return false;
    return true;
}
