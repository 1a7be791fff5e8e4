/* The folders whose names every tool may list. Runtimes list them by themselves, in the very way
 * that a tool's own search does. A refusal would be either a false alarm or a false "none". */
#include "policy/plan/decide.h"
#include "policy/plan/planner.h"

static bool is_in_guarded_source(const Planner *planner, const char *folder)
{
    for_each(source, planner->manifest->sources)
        for_each(text, source->paths) {
            bool is_guarded = source->sensitive.value || view_line(&source->view);
            const char *path = is_guarded ? resolve_text(planner, *text) : NULL;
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
static void add_listing(Planner *planner, const char *folder, const char *why)
{
    Verdict verdict = plan_decide(planner->plan, folder, RIGHT_LIST);
    if (!verdict.is_allowed && !verdict.deny_rule && !is_private(planner->plan, folder) &&
        !is_in_guarded_source(planner, folder))
        list_add(planner->arena, &planner->plan->grants,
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

void plan_listings(Planner *planner)
{
    Plan *plan = planner->plan;
    if (plan->reads_unseen || plan->is_observed)
        return;
    if (plan->cwd)
        add_listing(planner, plan->cwd, "the names in the working folder");
    for (size_t i = 0, count = plan->grants.count; i < count; i++)
        if (may_be_python(plan, &plan->grants.items[i]))
            add_listing(planner, path_parent(planner->arena, plan->grants.items[i].path),
                        "the names beside its program");
    add_listing(planner, "/dev", "the names of devices");
    add_listing(planner, "/dev/pts", "the names of devices");
}
