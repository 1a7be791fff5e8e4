/* A rule on a database covers its side files too. */
#include <fnmatch.h>

#include "policy/plan/databases.h"
#include "policy/plan/decide.h"
#include "policy/plan/planner.h"

/* Reach's own databases stay closed: to close a file is to lose this process's locks on it. */
static bool is_database(const Planner *planner, const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           !path_within(path, plan_resolve(planner, planner->input->state_folder).path) &&
           database_kind_at(path);
}

static bool names_database(const Planner *planner, const Pattern *pattern)
{
    return pattern->glob ? fnmatch("*.@(db|db3|sqlite|sqlite3)", pattern->glob, FNM_EXTMATCH) == 0
                         : is_database(planner, pattern->root);
}

static Pattern with_ending(Arena *arena, Pattern pattern, const char *ending)
{
    const char **name = pattern.glob ? &pattern.glob : &pattern.root;
    *name = arena_format(arena, "%s%s", *name, ending);
    return pattern;
}

/* By name, since a writer makes and removes them. */
static void grant_side_files(Planner *planner, Grant database)
{
    for (size_t i = 0; i < COUNT(SIDE_FILES); i++) {
        const char *path = arena_format(planner->arena, "%s%s", database.path, SIDE_FILES[i]);
        if (!plan_decide(planner->plan, path, RIGHT_READ).is_allowed ||
            plan_private_grant(planner->plan, path))
            list_add(planner->arena, &planner->plan->grants,
                     (Grant){path, RIGHT_READ, ORIGIN_MANIFEST, "a side file of a database",
                             database.line, EXTENT_NAMED});
    }
}

void plan_side_files(Planner *planner)
{
    Plan *plan = planner->plan;
    for (size_t i = 0, count = plan->deny_rules.count; i < count; i++) {
        DenyRule deny_rule = plan->deny_rules.items[i];
        if (!deny_rule.is_declared || deny_rule.is_for_git ||
            !names_database(planner, &deny_rule.pattern))
            continue;
        for (size_t side = 0; side < COUNT(SIDE_FILES); side++) {
            deny_rule.pattern =
                with_ending(planner->arena, plan->deny_rules.items[i].pattern, SIDE_FILES[side]);
            list_add(planner->arena, &plan->deny_rules, deny_rule);
        }
    }
    for (size_t i = 0, count = plan->watches.count; i < count; i++)
        if (names_database(planner, &plan->watches.items[i]))
            for (size_t side = 0; side < COUNT(SIDE_FILES); side++)
                list_add(planner->arena, &plan->watches,
                         with_ending(planner->arena, plan->watches.items[i], SIDE_FILES[side]));
    for (size_t i = 0, count = plan->grants.count; i < count; i++) {
        const Grant grant = plan->grants.items[i];
        if (grant.origin == ORIGIN_MANIFEST && grant.extent == EXTENT_FILE &&
            plan_decide(plan, grant.path, RIGHT_READ).is_allowed &&
            is_database(planner, grant.path))
            grant_side_files(planner, grant);
    }
}
