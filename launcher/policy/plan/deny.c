/* Adds one deny rule, with those that follow from it. */
#include "policy/plan/databases.h"
#include "policy/plan/planner.h"

static bool meets_grant(const Plan *plan, const char *path, unsigned rights)
{
    for_each(grant, plan->grants)
        if (grant->origin != ORIGIN_PRIVATE && (grant->rights & rights) &&
            paths_overlap(path, grant->path))
            return true;
    return false;
}

/* The symlinks on the way are fixed too, or the next call would deny something else. */
static Resolved add_with_links(Planner *planner, const char *path, DenyRule deny_rule,
                               bool needs_grant)
{
    Plan *plan = planner->plan;
    Resolved target = resolve_for_rule(planner, path);
    deny_rule.pattern.root = target.path;
    /* Settings name /dev/null to say "none". */
    if (!needs_grant ||
        (!equal(target.path, "/dev/null") && meets_grant(plan, target.path, deny_rule.rights)))
        list_add(planner->arena, &plan->deny_rules, deny_rule);
    deny_rule.rights = RIGHTS_CHANGE;
    for_each(link, target.links) {
        deny_rule.pattern = (Pattern){.root = *link};
        if (!needs_grant || meets_grant(plan, *link, deny_rule.rights))
            list_add(planner->arena, &plan->deny_rules, deny_rule);
    }
    return target;
}

void deny_path(Planner *planner, const char *path, DenyRule deny_rule)
{
    add_with_links(planner, path, deny_rule, false);
}

Resolved deny_under_grants(Planner *planner, const char *path, DenyRule deny_rule)
{
    return add_with_links(planner, path, deny_rule, true);
}

void deny_data(Planner *planner, const char *path, DenyRule deny_rule)
{
    struct stat status;
    deny_path(planner, path, deny_rule);
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return;
    for (size_t i = 0; i < COUNT(SIDE_FILES); i++)
        deny_under_grants(planner, arena_format(planner->arena, "%s%s", path, SIDE_FILES[i]),
                          deny_rule);
}
