#include "policy/plan/pattern.h"

#include <fnmatch.h>
#include <limits.h>

#include "base/path.h"
#include "base/strings.h"

Pattern pattern_parse(Arena *arena, const char *text)
{
    char *copy = arena_copy(arena, text);
    if (ends_with(copy, "/**"))
        copy[strlen(copy) - 2] = '\0';
    while (strlen(copy) > 1 && ends_with(copy, "/"))
        copy[strlen(copy) - 1] = '\0';

    const char *glob = strchr(copy, '*');
    if (!glob)
        return (Pattern){.root = copy};
    while (glob > copy && glob[-1] != '/')
        glob--;
    Pattern pattern = {.glob = glob, .at_any_depth = starts_with(glob, "**/")};
    if (pattern.at_any_depth)
        pattern.glob += 3;
    if (glob > copy)
        pattern.root = arena_slice(arena, copy, (size_t)(glob - copy));
    else if (!pattern.at_any_depth)
        pattern.root = ".";
    return pattern;
}

const char *pattern_text(Arena *arena, const Pattern *pattern)
{
    if (!pattern->glob)
        return pattern->root;
    const char *glob =
        arena_format(arena, "%s%s", pattern->at_any_depth ? "**/" : "", pattern->glob);
    return pattern->root ? path_join(arena, pattern->root, glob) : glob;
}

/* Tries `glob` on the part of `path` beneath the root, from each name that it may start at. */
static bool glob_matches(const Pattern *pattern, const char *glob, const char *path, int flags)
{
    const char *root = pattern->root ? pattern->root : "/";
    if (!path_below(path, root))
        return false;
    flags |= pattern->spans_folders ? 0 : FNM_PATHNAME;
    for (const char *slash = root[1] ? path + strlen(root) : path; slash;
         slash = pattern->at_any_depth ? strchr(slash + 1, '/') : NULL)
        if (fnmatch(glob, slash + 1, flags) == 0)
            return true;
    return false;
}

static bool matches_last_name(const Pattern *pattern, const char *path)
{
    for_each(exception, pattern->exceptions)
        if (glob_matches(pattern, *exception, path, 0))
            return false;
    return glob_matches(pattern, pattern->glob, path, 0);
}

/* An exception is for one name, and the glob may match another on the same path. */
static bool matches_any_name(const Pattern *pattern, const char *path)
{
    SCOPED_MEMORY char *above = allocated(strdup(path));
    for (char *slash; (slash = strrchr(above, '/')); *slash = '\0')
        if (matches_last_name(pattern, above))
            return true;
    return false;
}

bool pattern_matches(const Pattern *pattern, const char *path)
{
    if (!pattern->glob)
        return path_within(path, pattern->root);
    if (pattern->is_exact)
        return matches_last_name(pattern, path);
    return glob_matches(pattern, pattern->glob, path, FNM_LEADING_DIR) &&
           (!pattern->exceptions.count || matches_any_name(pattern, path));
}

bool pattern_overlaps(const Pattern *pattern, const char *folder)
{
    return !pattern->root || path_within(pattern->root, folder) ||
           pattern_matches(pattern, folder) || pattern_passes_through(pattern, folder) ||
           (pattern->at_any_depth && path_within(folder, pattern->root));
}

bool pattern_passes_through(const Pattern *pattern, const char *folder)
{
    if (pattern->root && path_within(pattern->root, folder))
        return true;
    char prefix[PATH_MAX];
    snprintf(prefix, sizeof prefix, "%s", pattern->glob ? pattern->glob : "");
    for (char *slash; (slash = strrchr(prefix, '/'));) {
        *slash = '\0';
        if (glob_matches(pattern, prefix, folder, 0))
            return true;
    }
    return false;
}
