/* The data sources that a stage or a token keeps from the call. Leaving their grants out is not
 * enough, since a wider grant may cover them. */
#include "policy/plan/planner.h"

/* Each path of the sources that the call may use. */
static Strings permitted_paths(const Planner *planner)
{
    Strings paths = {0};
    for_each(source, planner->manifest->sources)
        for_each(text, source->paths) {
            const char *path = withheld_source(planner->input->withheld, source->name.text)
                                   ? NULL
                                   : resolve_text(planner, *text);
            if (path)
                list_add(planner->arena, &paths, path);
        }
    return paths;
}

/* A permitted source may lie inside a withheld one, or name the same path. */
static bool is_withheld_under(Strings permitted, const char *root, const char *path)
{
    for_each(other, permitted)
        if (path_within(*other, root) && path_within(path, *other))
            return false;
    return path_within(path, root);
}

bool is_withheld(const Planner *planner, const char *path)
{
    Strings permitted = planner->input->withheld.count ? permitted_paths(planner) : (Strings){0};
    for_each(withheld, planner->input->withheld)
        for_each(text, withheld->source->paths) {
            const char *root = resolve_text(planner, *text);
            if (root && is_withheld_under(permitted, root, path))
                return true;
        }
    return false;
}

/* A deny rule has no exceptions. It covers what the call needs only if nothing else would
 * keep the call from the rest. */
static bool can_deny_whole(const Plan *plan, Strings permitted, const char *root)
{
    bool holds_needs = false;
    bool is_covered = false;
    for_each(other, permitted)
        holds_needs |= path_within(*other, root);
    for_each(grant, plan->grants) {
        bool is_declared = grant->origin == ORIGIN_MANIFEST;
        is_covered |= is_declared && path_within(root, grant->path);
        holds_needs |= !is_declared && path_within(grant->path, root);
    }
    return !strings_contain(permitted, root) && (is_covered || !holds_needs);
}

static void deny_root(Planner *planner, Strings permitted, const char *root, DenyRule deny_rule)
{
    if (can_deny_whole(planner->plan, permitted, root)) {
        deny_data(planner, root, deny_rule);
        return;
    }
    for_each(grant, planner->plan->grants)
        if (grant->origin == ORIGIN_MANIFEST && is_withheld_under(permitted, root, grant->path))
            deny_path(planner, grant->path, deny_rule);
}

void deny_withheld(Planner *planner)
{
    Strings permitted = planner->input->withheld.count ? permitted_paths(planner) : (Strings){0};
    for_each(withheld, planner->input->withheld) {
        DenyRule deny_rule = {.rights = RIGHTS_ALL,
                              .why = arena_format(planner->arena, "%s withholds the data source %s",
                                                  withheld->by, withheld->source->name.text),
                              .line = withheld->line};
        for_each(text, withheld->source->paths) {
            const char *root = resolve_text(planner, *text);
            if (root)
                deny_root(planner, permitted, root, deny_rule);
        }
    }
}
