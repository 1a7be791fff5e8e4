/* Divides each grant between Landlock and the broker. Landlock knows no exception inside a tree, so
 * it must not hold a right that a deny rule withholds anywhere in it: a second thread could swap
 * the path after the supervisor had looked. */
#include <fcntl.h>

#include "policy/plan/decide.h"
#include "policy/plan/planner.h"

static bool meets_manifest_grant(const Plan *plan, const Grant *grant)
{
    for_each(other, plan->grants)
        if (other->origin == ORIGIN_MANIFEST && paths_overlap(grant->path, other->path))
            return true;
    return false;
}

/* Whether Landlock has to be kept from it, or else a race could run it. */
static bool may_hold_program(const Planner *planner, const DenyRule *deny_rule)
{
    if (!(deny_rule->rights & RIGHT_EXEC) || !deny_rule->is_declared || !deny_rule->pattern.root ||
        deny_rule->pattern.glob)
        return false;
    Resolved root = plan_resolve(planner, deny_rule->pattern.root);
    return !root.error && (S_ISDIR(root.status.st_mode) || (root.status.st_mode & 0111));
}

static bool holds_denied_program(const Planner *planner, const char *folder)
{
    for_each(deny_rule, planner->plan->deny_rules)
        if (deny_rule->pattern.root && path_below(deny_rule->pattern.root, folder) &&
            may_hold_program(planner, deny_rule))
            return true;
    return false;
}

/* The broker cannot serve an exec, and Landlock lets a program run only if it may be read. So where
 * Landlock keeps that right over a deny rule, no open may be left to it. */
static void withhold_for(Planner *planner, Grant *tree, const DenyRule *deny_rule)
{
    if (!pattern_overlaps(&deny_rule->pattern, tree->path) ||
        (!deny_rule->pattern.root && !meets_manifest_grant(planner->plan, tree)))
        return;
    tree->kernel_rights &= ~(deny_rule->rights & ~(unsigned)RIGHT_EXEC);
    if ((deny_rule->rights & tree->kernel_rights & RIGHT_EXEC) &&
        !may_hold_program(planner, deny_rule))
        planner->plan->brokers_every_open = true;
}

/* Lets each part of `folder` run that holds no denied program. */
static void add_parts(Planner *planner, const char *folder, Grant part)
{
    SCOPED_FOLDER DIR *listing = open_folder(AT_FDCWD, folder);
    for (const struct dirent *entry; listing && (entry = next_entry(listing));) {
        Resolved target = {path_join(planner->arena, folder, entry->d_name)};
        if (lstat(target.path, &target.status) < 0 || S_ISLNK(target.status.st_mode) ||
            plan_deny_at(planner->plan, target.path, RIGHT_EXEC) ||
            path_within(target.path, "/proc") || plan_private_grant(planner->plan, target.path))
            continue;
        if (holds_denied_program(planner, target.path))
            add_parts(planner, target.path, part);
        else if (target.status.st_mode & 0111)
            add_grant(planner, &target, part);
    }
}

static unsigned private_rights(const Plan *plan, const Grant *private)
{
    for_each(grant, plan->grants)
        if (grant->origin != ORIGIN_PRIVATE && path_below(grant->path, private->path))
            return 0;
    return private->rights;
}

static void divide(Planner *planner, Grant *grant, bool with_named)
{
    Plan *plan = planner->plan;
    grant->kernel_rights = 0;
    if (grant->origin == ORIGIN_PRIVATE) {
        grant->kernel_rights = private_rights(plan, grant);
        return;
    }
    /* The tool's /proc may be another than the host's, and a private folder covers the host's. */
    if ((grant->extent == EXTENT_NAMED && !with_named) || path_within(grant->path, "/proc") ||
        plan_private_grant(plan, grant->path))
        return;
    for (unsigned right = 1; right <= RIGHTS_ALL; right <<= 1)
        if ((grant->rights & right) && !plan_deny_at(plan, grant->path, right))
            grant->kernel_rights |= right;
    for_each(deny_rule, plan->deny_rules)
        if (grant->extent != EXTENT_FILE)
            withhold_for(planner, grant, deny_rule);
}

static void divide_all(Planner *planner, bool with_named)
{
    planner->plan->brokers_every_open = false;
    for_each(grant, planner->plan->grants)
        divide(planner, grant, with_named);
}

/* Whether any rule needs the supervisor to see what is read under this grant. */
static bool needs_supervisor(const Plan *plan, const Grant *grant)
{
    if (grant->origin == ORIGIN_MANIFEST && grant->extent == EXTENT_NAMED)
        return true; /* Landlock has no rule for a file that comes later */
    for_each(watch, plan->watches)
        if (grant->origin != ORIGIN_PRIVATE && pattern_overlaps(watch, grant->path))
            return true;
    if (!path_within(grant->path, "/proc"))
        return grant->rights & ~grant->kernel_rights & RIGHTS_READ;
    for_each(deny_rule, plan->deny_rules)
        if ((deny_rule->rights & RIGHTS_READ) && deny_rule->pattern.root &&
            pattern_overlaps(&deny_rule->pattern, grant->path))
            return true;
    return grant->origin != ORIGIN_SYSTEM;
}

static bool look_for_targets(CallRules rules)
{
    for_each(rule, rules)
        if (rule->targets.count)
            return true;
    return false;
}

/* `audit.refused_reads: false` gives up a record, and nothing else. */
static bool can_leave_reads(Planner *planner)
{
    Plan *plan = planner->plan;
    if (planner->manifest->refused_reads.value || plan->layout != LAYOUT_NAMESPACES ||
        planner->input->request.is_trial ||
        planner->tool->run.on_violation.value == ON_VIOLATION_KILL || plan_writable_pin(plan) ||
        look_for_targets(planner->manifest->triggers) ||
        look_for_targets(planner->manifest->alerts))
        return false;
    for_each(deny_rule, plan->deny_rules) /* a glob holds for the names of symlinks too */
        if (deny_rule->pattern.glob && (deny_rule->rights & RIGHTS_READ))
            return false;
    divide_all(planner, true);
    for_each(grant, plan->grants)
        if (needs_supervisor(plan, grant))
            return false;
    return !plan->brokers_every_open;
}

void plan_kernel_rights(Planner *planner)
{
    Plan *plan = planner->plan;
    plan->reads_unseen = can_leave_reads(planner);
    if (!plan->reads_unseen)
        divide_all(planner, false);
    for (size_t i = 0, count = plan->grants.count; i < count; i++) {
        Grant *tree = &plan->grants.items[i];
        if (!(tree->kernel_rights & RIGHT_EXEC) || !holds_denied_program(planner, tree->path))
            continue;
        tree->kernel_rights &= ~(unsigned)RIGHT_EXEC;
        add_parts(planner, tree->path,
                  (Grant){NULL, RIGHT_EXEC, tree->origin, tree->why, tree->line,
                          .kernel_rights = RIGHT_EXEC, .is_part = true});
    }
}
