/* The data sources that a stage or a token keeps from the call. Leaving their grants out is not
 * enough, since a wider grant may cover them. */
#include "base/text.h"
#include "policy/plan/parts.h"

const Withholding *withholding_of(Withholdings withheld, const char *source)
{
    for_each(withholding, withheld)
        if (equal(withholding->source->name.text, source))
            return withholding;
    return NULL;
}

/* Each path of the sources that the call may use. */
static Strings permitted_paths(const Plan *plan)
{
    Strings paths = {0};
    for_each(source, plan->manifest->sources)
        for_each(text, source->paths) {
            const char *path = withholding_of(plan->withheld, source->name.text)
                                   ? NULL
                                   : resolve_text(plan, *text);
            if (path)
                list_add(plan->arena, &paths, path);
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

bool is_withheld(const Plan *plan, const char *path)
{
    Strings permitted = plan->withheld.count ? permitted_paths(plan) : (Strings){0};
    for_each(withholding, plan->withheld)
        for_each(text, withholding->source->paths) {
            const char *root = resolve_text(plan, *text);
            if (root && is_withheld_under(permitted, root, path))
                return true;
        }
    return false;
}

/* A deny rule has no exceptions. Around what the call needs it stands only if nothing else would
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

static void deny_root(Plan *plan, Strings permitted, const char *root, DenyRule deny_rule)
{
    if (can_deny_whole(plan, permitted, root)) {
        deny_data(plan, root, deny_rule);
        return;
    }
    for_each(grant, plan->grants)
        if (grant->origin == ORIGIN_MANIFEST && is_withheld_under(permitted, root, grant->path))
            deny_path(plan, grant->path, deny_rule);
}

void deny_withheld(Plan *plan)
{
    Strings permitted = plan->withheld.count ? permitted_paths(plan) : (Strings){0};
    for_each(withholding, plan->withheld) {
        DenyRule deny_rule = {.rights = RIGHTS_ALL,
                              .why = arena_format(plan->arena, "%s withholds the data source %s",
                                                  withholding->by, withholding->source->name.text),
                              .line = withholding->line};
        for_each(text, withholding->source->paths) {
            const char *root = resolve_text(plan, *text);
            if (root)
                deny_root(plan, permitted, root, deny_rule);
        }
    }
}
