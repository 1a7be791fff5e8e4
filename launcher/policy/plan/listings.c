/* The folders whose names every tool may list. Runtimes list them by themselves, in the very way
 * that a tool's own search does. A refusal would be either a false alarm or a false "none". */
#include "base/text.h"
#include "policy/plan/decide.h"
#include "policy/plan/parts.h"

static bool is_in_guarded_source(const Plan *plan, const char *folder)
{
    for_each(source, plan->manifest->sources)
        for_each(text, source->paths) {
            bool is_guarded = source->sensitive.value || view_line(&source->view);
            const char *path = is_guarded ? resolve_text(plan, *text) : NULL;
            if (path && path_within(folder, path))
                return true;
        }
    return false;
}

/* The broker leads the way to a grant to the host's folders, and all else to private ones. */
static bool is_private(const Plan *plan, const char *folder)
{
    for_each(grant, plan->grants)
        if (plan->layout == LAYOUT_SHARED && grant->origin != ORIGIN_PRIVATE &&
            path_below(grant->path, folder))
            return false;
    for_each(redirect, plan->redirects)
        if (path_within(folder, redirect->from))
            return true;
    return false;
}

/* Landlock gets no rule for it, since that would cover the folders beneath. */
static void add_listing(Plan *plan, const char *folder, const char *why)
{
    Verdict verdict = plan_decide(plan, folder, RIGHT_LIST);
    if (!verdict.is_allowed && !verdict.deny_rule && !is_private(plan, folder) &&
        !is_in_guarded_source(plan, folder))
        list_add(plan->arena, &plan->grants,
                 (Grant){folder, RIGHT_LIST, .why = why, .extent = EXTENT_FILE});
}

static bool may_be_python(const Plan *plan, const Grant *grant)
{
    if (grant->extent != EXTENT_FILE)
        return false;
    if (ends_with(grant->path, ".py"))
        return true;
    /* Whatever its name, a file of the command's may be a script. */
    return grant->origin == ORIGIN_COMMAND && !strstr(path_name(grant->path), ".so") &&
           ((plan->program_file && equal(grant->path, plan->program_file)) ||
            (plan->program && starts_with(path_name(plan->program), "python")));
}

bool plan_listings(Plan *plan, const PlanInput *input, Error *error)
{
    (void)input, (void)error;
    if (plan->reads_unseen || plan->is_observed)
        return true;
    if (plan->cwd)
        add_listing(plan, plan->cwd, "the names in the working folder");
    for (size_t i = 0, count = plan->grants.count; i < count; i++)
        if (may_be_python(plan, &plan->grants.items[i]))
            add_listing(plan, path_parent(plan->arena, plan->grants.items[i].path),
                        "the names beside its program");
    add_listing(plan, "/dev", "the names of devices");
    add_listing(plan, "/dev/pts", "the names of devices");
    return true;
}
