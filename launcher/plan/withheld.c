/* The data sources that a stage or a token keeps from the call. Leaving their grants out is not
 * enough, since a wider grant may cover them. */
#include "base/text.h"
#include "plan/parts.h"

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

/* A fence has no exceptions. Around what the call needs it stands only if nothing else would keep
 * the call from the rest. */
static bool can_fence_whole(const Plan *plan, Strings permitted, const char *root)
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

static void fence_root(Plan *plan, Strings permitted, const char *root, Fence fence)
{
    if (can_fence_whole(plan, permitted, root)) {
        fence_data(plan, root, fence);
        return;
    }
    for_each(grant, plan->grants)
        if (grant->origin == ORIGIN_MANIFEST && is_withheld_under(permitted, root, grant->path))
            fence_path(plan, grant->path, fence);
}

void fence_withheld(Plan *plan)
{
    Strings permitted = plan->withheld.count ? permitted_paths(plan) : (Strings){0};
    for_each(withholding, plan->withheld) {
        Fence fence = {.rights = RIGHTS_ALL,
                       .why = arena_format(plan->arena, "%s withholds the data source %s",
                                           withholding->by, withholding->source->name.text),
                       .line = withholding->line};
        for_each(text, withholding->source->paths) {
            const char *root = resolve_text(plan, *text);
            if (root)
                fence_root(plan, permitted, root, fence);
        }
    }
}
