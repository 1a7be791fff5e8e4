#include "audit/journal/request_match.h"

#include <fnmatch.h>

#include "base/strings.h"
#include "base/url_path.h"
#include "policy/manifest/sql_names.h"
#include "policy/plan/request_target.h"

#define ANYWHERE "**/"

static bool is_address(const char *pattern)
{
    const char *signs = strstr(pattern, "::") ? "0123456789abcdef.:*[]" : "0123456789.:*";
    return !pattern[strspn(pattern, signs)] && strpbrk(pattern, "0123456789");
}

bool pattern_may_name_request(const char *pattern)
{
    return fnmatch("@(/*|.|./*|../*|~/*)", pattern, FNM_EXTMATCH) != 0 && !is_address(pattern);
}

static bool fits(Arena *arena, const char *before, const char *pattern, const char *after,
                 const char *text)
{
    return wildcard_matches(arena_format(arena, "%s%s%s", before, pattern, after), text, CASE_ANY);
}

/* SQL's quotes, and the () of a function, are no part of a name. */
static const char *plain_name(Arena *arena, const char *name)
{
    char *plain = arena_alloc(arena, strlen(name) + 1);
    for (char *to = plain; *name && !equal(name, "()"); name++)
        if (*name != '"')
            *to++ = *name;
    return plain;
}

/* In SQL any run of whole names will do, so a table is found in each schema, and by its columns. */
static bool has_name(Arena *arena, const char *pattern, const RequestTarget *target)
{
    if (!*pattern || target->kind == NAMED_KEY || target->kind == NAMED_NOTHING)
        return !*pattern || wildcard_matches(pattern, target->name, CASE_ANY);
    const char *dotted = arena_format(arena, ".%s.", plain_name(arena, target->spelling));
    return fits(arena, "*.", plain_name(arena, pattern), ".*", dotted) ||
           (target->kind == NAMED_SETTING && wildcard_matches(pattern, target->name, CASE_ANY));
}

static const char *host_of(const char *server)
{
    const char *user_end = strrchr(server, '@');
    return user_end ? user_end + 1 : strstr(server, "//") + 2;
}

/* What the URL leaves out may be anything. */
static bool lies_within(Arena *arena, const RequestTarget *url, const RequestTarget *target)
{
    const char *host = host_of(target->server);
    return url->scheme == target->scheme &&
           (fits(arena, "", host_of(url->server), "", host) ||
            fits(arena, "", host_of(url->server), ":*", host)) &&
           (!*url->database || wildcard_matches(url->database, target->database, CASE_ANY)) &&
           has_name(arena, url->name, target);
}

/* In whichever way it was escaped, and with a slash at its end. */
static const char *plain_path(Arena *arena, const char *path)
{
    if (ends_with(path, "/**"))
        path = arena_slice(arena, path, strlen(path) - strlen("/**"));
    return url_path_single_slashes(arena,
                                   arena_format(arena, "%s/", url_unescape(arena, path, '?')));
}

/* A host without a port has any. */
static bool has_host(Arena *arena, const char *pattern, const RequestTarget *target)
{
    const char *address = request_target_address(arena, target);
    return fits(arena, "", pattern, "", address) || fits(arena, "", pattern, ":*", address) ||
           fits(arena, "[", pattern, "]:*", address);
}

/* A URL stands for all beneath it. Any other pattern is a host, or a run of whole segments. */
static bool has_url(Arena *arena, const char *pattern, const RequestTarget *target)
{
    const char *path = plain_path(arena, target->name);
    RequestTarget url;
    if (request_target_parse(arena, pattern, &url))
        return url.scheme == SCHEME_HTTP &&
               starts_with(url.server, "https") == starts_with(target->server, "https") &&
               fits(arena, "", url.method ?: "*", "", target->method ?: "") &&
               has_host(arena, host_of(url.server), target) &&
               fits(arena, "", plain_path(arena, url.name), "*", path);
    const char *name = pattern + (starts_with(pattern, ANYWHERE) ? strlen(ANYWHERE) : 0);
    return (*pattern != '/' && has_host(arena, pattern, target)) ||
           (pattern_may_name_request(pattern) &&
            fits(arena, "*/", plain_path(arena, name), "*",
                 arena_format(arena, "%s%s", target->server, path)));
}

/* One without a schema is taken to be in `public`. */
bool sql_table_matches(const char *pattern, const char *table)
{
    SCOPED(arena_free) Arena arena = {0};
    RequestTarget url;
    if (request_target_scheme(pattern) == SCHEME_HTTP)
        return false;
    const char *name = request_target_parse(&arena, pattern, &url)
                           ? url.name
                           : pattern + (starts_with(pattern, ANYWHERE) ? strlen(ANYWHERE) : 0);
    const char *full = strchr(table, '.') ? table : arena_format(&arena, "public.%s", table);
    return *name && pattern_may_name_request(pattern) &&
           (equal(table, "*") ||
            has_name(&arena, name,
                     &(RequestTarget){.kind = NAMED_RELATION, .name = full, .spelling = full}));
}

bool request_target_matches(const char *pattern, const char *target)
{
    SCOPED(arena_free) Arena arena = {0};
    RequestTarget parts, url;
    if (request_target_parse(&arena, target, &parts) && parts.scheme == SCHEME_HTTP)
        return has_url(&arena, pattern, &parts);
    if (!parts.scheme || !pattern_may_name_request(pattern))
        return false;
    if (request_target_parse(&arena, pattern, &url))
        return lies_within(&arena, &url, &parts) || wildcard_matches(pattern, target, CASE_ANY);
    const char *name = pattern + (starts_with(pattern, ANYWHERE) ? strlen(ANYWHERE) : 0);
    return has_name(&arena, name, &parts) ||
           (strchr(name, '/') && fits(&arena, "*/", name, "", target));
}
