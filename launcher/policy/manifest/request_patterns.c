#include "policy/manifest/request_patterns.h"

#include <fnmatch.h>

#include "base/strings.h"
#include "policy/manifest/sql_names.h"
#include "policy/yaml/syntax.h"

#define ANY_SEGMENTS "**"
#define KNOWN_METHODS                                                                              \
    "GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|TRACE|QUERY|SEARCH|REPORT|LIST|SCAN|PURGE|BAN|COPY|"   \
    "MOVE|"                                                                                        \
    "MERGE|ACL|PROPFIND|PROPPATCH|MK@(COL|CALENDAR|ACTIVITY)|CHECK@(IN|OUT)|NOTIFY|REBIND|"        \
    "?(UN)@(LOCK|LINK|BIND|SUBSCRIBE)"

const char *check_path_pattern(const char *text)
{
    SCOPED(arena_free) Arena arena = {0};
    if (*text != '/')
        return "is no path; start it with /, and leave the host to `endpoints`";
    if (strpbrk(text, "?#;"))
        return "has a query or a parameter, and a rule sees only the path; remove that part";
    if (strpbrk(text, "{}<>[]|") || strstr(text, "/:") || strstr(text, "/.*") ||
        strstr(text, "/.+") || ends_with(text, "$"))
        return "has a place or a regular expression; write * for one segment, and ** for any "
               "number";
    if (strpbrk(text, " \t\n\\") || syntax_lookalike(text))
        return "is not one path; give each an entry of its own, and write a space as %20";
    if (strstr(text, "/./") || strstr(text, "/../") ||
        url_path_loosely(&arena, url_path_normal(&arena, text)).is_ambiguous)
        return "has a dot segment; write the path that it stands for";
    for (const char *at = text; (at = strstr(at, ANY_SEGMENTS)); at += 2)
        if (at[-1] != '/' || (at[2] && at[2] != '/'))
            return "has ** inside a segment; give it one of its own, as in /v1/tickets/**";
    return NULL;
}

/* A rule for a mistyped method would deny nothing. */
const char *check_request_pattern(const char *text)
{
    if (fnmatch("@(\\*|+([A-Za-z_-]))+( )*", text, FNM_EXTMATCH) != 0)
        return "is not one method and a path; write it as in \"GET /v1/tickets/**\", with * for "
               "any method";
    if (fnmatch("@(\\*|" KNOWN_METHODS ") *", text, FNM_EXTMATCH | FNM_CASEFOLD) != 0)
        return "has no method that Reach knows; write one such as GET or DELETE, or * for any";
    return check_path_pattern(entry_path(text));
}

static bool has_method(const char *entry, const char *method)
{
    return strncasecmp(entry, method, strlen(method)) == 0 && entry[strlen(method)] == ' ';
}

bool entry_names_method(const char *entry, const char *method)
{
    return *entry == '*' || has_method(entry, method) ||
           (equal(method, "HEAD") && has_method(entry, "GET"));
}

static Strings segments_of(Arena *arena, const char *normal)
{
    Strings segments = {0};
    char *rest = arena_copy(arena, normal);
    for (const char *segment; (segment = strsep(&rest, "/"));)
        if (*segment)
            list_add(arena, &segments, segment);
    return segments;
}

/* Or `*.txt` would allow `key.pem;.txt`, which a server may end early. */
static bool names_segment(Arena *arena, const char *pattern, const char *segment)
{
    static const char *const ENDS[] = {";", "%3B", "%00", "%3F", "%23"};
    if (equal(pattern, "*") || !strchr(pattern, '*'))
        return equal(pattern, "*") || equal(pattern, segment);
    for (size_t i = 0; i < COUNT(ENDS); i++) {
        const char *end = strstr(segment, ENDS[i]);
        if (end && !glob_matches(pattern, arena_slice(arena, segment, (size_t)(end - segment))))
            return false;
    }
    return glob_matches(pattern, segment);
}

/* In both matchers, `reached[n]` says that the pattern so far can have used up n segments. */
static bool *start_matching(Arena *arena, size_t count)
{
    bool *reached = arena_alloc(arena, count + 1);
    *reached = true;
    return reached;
}

static void reach_all_later(bool *reached, size_t count)
{
    for (size_t i = 0; i < count; i++)
        reached[i + 1] |= reached[i];
}

bool path_pattern_names(const char *pattern, const char *normal)
{
    SCOPED(arena_free) Arena arena = {0};
    Strings wanted = segments_of(&arena, url_path_normal(&arena, pattern));
    Strings given = segments_of(&arena, normal);
    bool *reached = start_matching(&arena, given.count);
    for_each(part, wanted) {
        if (equal(*part, ANY_SEGMENTS)) {
            reach_all_later(reached, given.count);
            continue;
        }
        for (size_t i = given.count; i > 0; i--)
            reached[i] = reached[i - 1] && names_segment(&arena, *part, given.items[i - 1]);
        *reached = false;
    }
    return reached[given.count];
}

static void skip_optional(bool *reached, const LoosePath *path)
{
    for (size_t i = 0; i < path->pieces.count; i++)
        reached[i + 1] |= reached[i] && path->pieces.items[i].is_optional;
}

/* An escaped slash may part two segments or not, so a part can use up several pieces of one. */
static bool *reached_after(Arena *arena, const char *part, const bool *reached,
                           const LoosePath *path)
{
    const PathPiece *pieces = path->pieces.items;
    bool *next = arena_alloc(arena, path->pieces.count + 1);
    bool goes_on = false;
    for (size_t i = 0; i < path->pieces.count; i++) {
        if (pieces[i].segment)
            goes_on = reached[i] && glob_matches(part, pieces[i].segment);
        goes_on |= reached[i] && equal(part, "*");
        next[i + 1] = goes_on || (reached[i] && glob_matches(part, pieces[i].text));
    }
    return next;
}

bool path_pattern_may_name(const char *pattern, const LoosePath *path)
{
    SCOPED(arena_free) Arena arena = {0};
    LoosePath wanted = url_path_loosely(&arena, url_path_normal(&arena, pattern));
    bool *reached = start_matching(&arena, path->pieces.count);
    skip_optional(reached, path);
    for_each(part, wanted.pieces) {
        if (equal(part->text, ANY_SEGMENTS))
            reach_all_later(reached, path->pieces.count);
        else if (*part->text)
            reached = reached_after(&arena, part->text, reached, path);
        skip_optional(reached, path);
    }
    return reached[path->pieces.count];
}
