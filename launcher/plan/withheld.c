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

static const char *resolved(const Plan *plan, Text text)
{
    Error ignored;
    const char *path;
    return expand_path(plan, text, &path, &ignored) ? path_resolve(plan->arena, path).path : NULL;
}

bool is_withheld(const Plan *plan, const char *path)
{
    for_each(withholding, plan->withheld)
        for_each(text, withholding->source->paths) {
            const char *root = resolved(plan, *text);
            if (root && path_within(path, root))
                return true;
        }
    return false;
}

/* How the sources that the call may use lie to a withheld path. */
typedef struct {
    bool is_the_same;
    bool is_beneath;
} Overlap;

static Overlap overlap_with_sources(const Plan *plan, const char *path)
{
    Overlap overlap = {0};
    for_each(source, plan->manifest->sources)
        for_each(text, source->paths) {
            const char *other =
                withholding_of(plan->withheld, source->name.text) ? NULL : resolved(plan, *text);
            overlap.is_the_same |= other && equal(other, path);
            overlap.is_beneath |= other && path_below(other, path);
        }
    return overlap;
}

/* A fence has no exceptions. Around what the call needs it stands only if nothing else would keep
 * the call from the rest. */
static bool needs_fence(const Plan *plan, const char *path)
{
    Overlap overlap = overlap_with_sources(plan, path);
    bool holds_needs = overlap.is_beneath;
    bool is_covered = false;
    for_each(grant, plan->grants) {
        bool is_declared = grant->origin == ORIGIN_MANIFEST;
        is_covered |= is_declared && path_within(path, grant->path);
        holds_needs |= !is_declared && path_within(grant->path, path);
    }
    return !overlap.is_the_same && (is_covered || !holds_needs);
}

void fence_withheld(Plan *plan)
{
    for_each(withholding, plan->withheld)
        for_each(text, withholding->source->paths) {
            const char *path = resolved(plan, *text);
            if (path && needs_fence(plan, path))
                fence_path(
                    plan, path,
                    (Fence){.rights = RIGHTS_ALL,
                            .why = arena_format(plan->arena, "%s withholds the data source %s",
                                                withholding->by, withholding->source->name.text),
                            .line = withholding->line});
        }
}
