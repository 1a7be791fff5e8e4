#include "policy/plan/http_rules.h"

#include "base/strings.h"
#include "policy/manifest/request_patterns.h"
#include "policy/plan/requests.h"

bool http_has_lists(Routes routes)
{
    for_each(route, routes)
        if (request_rules_line(&route->rules) || route->rules.read_requests.count ||
            route->rules.graphql.count)
            return true;
    return false;
}

/* Servers differ on a doubled slash, which is part of a name for some. */
const char *http_path(Arena *arena, Routes routes, const char *typed)
{
    const char *normal = url_path_normal(arena, typed);
    return http_has_lists(routes) ? url_path_single_slashes(arena, normal) : normal;
}

GraphqlPath http_graphql_path(Routes routes, const char *path)
{
    SCOPED(arena_free) Arena arena = {0};
    GraphqlPath found = GRAPHQL_NO;
    for_each(route, routes)
        for_each(pattern, route->rules.graphql) {
            if (path_pattern_names(pattern->text, path))
                return GRAPHQL_YES;
            LoosePath loose = url_path_loosely(&arena, path);
            if (path_pattern_may_name(arena_format(&arena, "%s/**", pattern->text), &loose))
                found = GRAPHQL_MAYBE;
        }
    return found;
}

static const Text *entry_for(Texts entries, const HttpRequest *request)
{
    for_each(entry, entries)
        if ((*entry->text == '/' || entry_names_method(entry->text, request->method)) &&
            path_pattern_names(entry_path(entry->text), request->path))
            return entry;
    return NULL;
}

static bool is_safe_method(const char *method)
{
    return equal(method, "GET") || equal(method, "HEAD") || equal(method, "OPTIONS");
}

/* Each source's word holds only for what is sent under its own endpoints. */
static bool only_reads(const Route *route, const HttpRequest *request)
{
    return request->effect != EFFECT_WRITES &&
           (request->effect == EFFECT_READS || is_safe_method(request->method) ||
            entry_for(route->rules.read_requests, request) ||
            (request->effect == EFFECT_QUERIES && entry_for(route->rules.graphql, request)));
}

static HttpVerdict refusal(HttpVerdict verdict, int line, const char *why, const char *hint)
{
    return (HttpVerdict){verdict.operation, .line = line, .why = why, .hint = hint};
}

static const char *as_entry(Arena *arena, const HttpRequest *request)
{
    return arena_format(arena, "\"%s %.200s\"", request->method, request->path);
}

static HttpVerdict refuse_write(Arena *arena, const Plan *plan, const Route *route,
                                const HttpRequest *request)
{
    const char *hint =
        arena_format(arena, "declare permission_level: write%s",
                     plan->declared.level == LEVEL_READ ? "" : ", with a side effect");
    bool always_changes = equal(request->method, "DELETE") || equal(request->method, "PUT") ||
                          equal(request->method, "PATCH");
    if (request->effect != EFFECT_WRITES && !always_changes)
        hint = arena_format(arena, "%s; or, if it changes nothing, add %s to `read_requests` of %s",
                            hint, as_entry(arena, request), route_owner(arena, route));
    return refusal((HttpVerdict){OPERATION_WRITE}, 0,
                   arena_format(arena, "this tool may only read, and %s counts as a write",
                                request->kind ?: request->method),
                   hint);
}

static HttpVerdict decide_for(Arena *arena, const Plan *plan, const Route *route,
                              const HttpRequest *request)
{
    const RequestRules *rules = &route->rules;
    HttpVerdict verdict = {only_reads(route, request) ? OPERATION_READ : OPERATION_WRITE};
    const Text *allowed = entry_for(rules->allow_requests, request);
    const Text *queried =
        request->effect == EFFECT_QUERIES ? entry_for(rules->graphql, request) : NULL;
    if (verdict.operation == OPERATION_WRITE && plan->request_level == LEVEL_READ)
        return refuse_write(arena, plan, route, request);
    if (!allowed && !queried && rules->allow_requests.line)
        return refusal(verdict, rules->allow_requests.line, "it is not in allow_requests",
                       arena_format(arena, "add %s to `allow_requests` of %s",
                                    as_entry(arena, request), route_owner(arena, route)));
    verdict.line = allowed ? allowed->line : queried ? queried->line : route->endpoint.line;
    verdict.why = allowed   ? arena_format(arena, "allow_requests has %s", allowed->text)
                  : queried ? arena_format(arena, "graphql is %s", queried->text)
                            : arena_format(arena, "the endpoint %s", route->endpoint.text);
    return verdict;
}

static HttpVerdict apply_denials(Arena *arena, Routes routes, const HttpRequest *request,
                                 HttpVerdict verdict)
{
    LoosePath loose = url_path_loosely(arena, request->path);
    for_each(route, routes)
        for_each(entry, route->rules.deny_requests)
            if (entry_names_method(entry->text, request->method) &&
                path_pattern_may_name(entry_path(entry->text), &loose))
                return refusal(verdict, entry->line,
                               arena_format(arena, "deny_requests has %s", entry->text),
                               arena_format(arena,
                                            "deny_requests beats every other list; take \"%s\" out "
                                            "of it",
                                            entry->text));
    if (loose.is_ambiguous && verdict.allowing.count)
        return refusal(verdict, 0, "servers differ on which path that is",
                       "no grant can allow this under a list; send the path without a hidden . or "
                       ".., and escape it only once");
    return verdict;
}

HttpVerdict http_decide(Arena *arena, const Plan *plan, Routes routes, HttpRequest request)
{
    HttpVerdict verdict = {0};
    Routes allowing = {0};
    for_each(route, routes) {
        HttpVerdict own = decide_for(arena, plan, route, &request);
        if (route == routes.items || (!own.hint && !allowing.count))
            verdict = own;
        if (!own.hint)
            list_add(arena, &allowing, *route);
    }
    verdict.allowing = allowing;
    return http_has_lists(routes) ? apply_denials(arena, routes, &request, verdict) : verdict;
}

/* The entries that a tool with no side effect can make use of. */
static Texts for_reading(Arena *arena, const RequestRules *rules)
{
    Texts usable = {0};
    for_each(entry, rules->allow_requests)
        if (entry_names_method(entry->text, "HEAD") || entry_names_method(entry->text, "OPTIONS"))
            list_add(arena, &usable,
                     (Text){*entry->text == '*'
                                ? arena_format(arena, "GET %s", entry_path(entry->text))
                                : entry->text});
    if (!rules->allow_requests.line)
        list_add(arena, &usable, (Text){"GET, HEAD, OPTIONS"});
    for_each(entry, rules->read_requests)
        list_add(arena, &usable, *entry);
    return usable;
}

const char *http_allowed_text(Arena *arena, const Plan *plan, Routes routes)
{
    RequestRules rules = routes.items[0].rules;
    for (size_t i = 1; i < routes.count; i++)
        rules = rules_merge(arena, rules, &routes.items[i].rules);
    const char *text = plan->request_level == LEVEL_READ
                           ? texts_join(arena, for_reading(arena, &rules))
                       : rules.allow_requests.line ? texts_join(arena, rules.allow_requests)
                                                   : "any request";
    if (rules.graphql.count)
        text = arena_format(arena, "%s; GraphQL queries at %s", text,
                            texts_join(arena, rules.graphql));
    if (rules.deny_requests.count)
        text = arena_format(arena, "%s; but not %s", text, texts_join(arena, rules.deny_requests));
    return arena_format(arena, "Allowed here: %s.", text);
}
