#include "guard/http/judge.h"

#include <ctype.h>
#include <fnmatch.h>
#include <http_parser.h>

#include "guard/http/form.h"
#include "guard/http/graphql.h"
#include "policy/manifest/headers.h"

#define GIT_REFS "/info/refs"
#define GIT_FETCH "git-upload-pack"
#define NPM_AUDIT "*/-/npm/v1/security/@(advisories/bulk|audits?(/quick))"

enum {
    MOST_REPOSITORIES = 10000,
    MOST_OVERRIDES = 8,
};

static const char *const OVERRIDING_FIELDS[] = {"x-http-method-override", "x-http-method",
                                                "x-method-override"};
static const char *const OVERRIDING_NAMES[] = {"_method", "_HttpMethod", "x-http-method-override"};

static Guard *guard_of(const Exchange *exchange)
{
    return exchange->upstream->connection->guard;
}

static HttpVerdict decide(Exchange *exchange, HttpRequest request)
{
    return http_decide(&exchange->arena, guard_of(exchange)->plan, exchange->upstream->routes,
                       request);
}

static bool has_type(Fields fields, const char *type)
{
    return fields_count(fields, "content-type") == 1 &&
           value_lists(fields_find(fields, "content-type"), type);
}

/* Its URL, where the request's ends so; else NULL. */
static const char *repository_of(Exchange *exchange, const char *end)
{
    return ends_with(exchange->path, end)
               ? arena_slice(&exchange->arena, exchange->url, strlen(exchange->url) - strlen(end))
               : NULL;
}

void judge_see_reply(Exchange *exchange)
{
    Guard *guard = guard_of(exchange);
    const char *repository = repository_of(exchange, GIT_REFS);
    if (!repository || exchange->status != HTTP_STATUS_OK ||
        !equal(exchange->query ?: "", "service=" GIT_FETCH) ||
        !has_type(exchange->reply.fields, "application/x-" GIT_FETCH "-advertisement"))
        return;
    SCOPED_LOCK(&guard->lock);
    guard->repositories = guard->repositories ?: json_object();
    if (json_object_size(guard->repositories) < MOST_REPOSITORIES)
        json_object_set_new_nocheck(guard->repositories, repository, json_true());
}

/* Another server might store what is posted to any path, so this one has to have answered as git.
 */
static bool is_git_fetch(Exchange *exchange)
{
    const char *repository = repository_of(exchange, "/" GIT_FETCH);
    if (!repository || exchange->query || !equal(exchange->method, "POST") ||
        !has_type(exchange->request.fields, "application/x-" GIT_FETCH "-request"))
        return false;
    SCOPED_LOCK(&guard_of(exchange)->lock);
    return json_object_get(guard_of(exchange)->repositories, repository);
}

static bool is_git_push(Exchange *exchange)
{
    return ends_with(exchange->path, "/git-receive-pack") ||
           (ends_with(exchange->path, GIT_REFS) &&
            equal(exchange->query ?: "", "service=git-receive-pack"));
}

static bool is_grpc_read(const Exchange *exchange)
{
    return equal(exchange->method, "POST") && !exchange->query &&
           is_grpc(exchange->request.fields) &&
           fnmatch(GRPC_READS, exchange->path, FNM_EXTMATCH) == 0;
}

static GraphqlKind graphql_kind(const Exchange *exchange, bool is_whole)
{
    const Flow *request = &exchange->request;
    bool is_readable = is_whole && !fields_find(request->fields, "content-encoding") &&
                       fields_count(request->fields, "content-type") <= 1;
    GraphqlKind kind = graphql_request(
        (GraphqlRequest){exchange->query,
                         fields_find(request->fields, "content-type"),
                         {request->body.data, is_readable ? request->body.size : 0}});
    return request->has_body && !is_readable && kind != GRAPHQL_MUTATION ? GRAPHQL_UNKNOWN : kind;
}

/* What it cannot read goes by its method, but a GET has no business with a body. */
static HttpRequest with_graphql(const Exchange *exchange, HttpRequest request, GraphqlPath path,
                                bool is_whole)
{
    GraphqlKind kind = graphql_kind(exchange, is_whole);
    bool is_usual = equal(request.method, "POST") || equal(request.method, "GET");
    if (kind == GRAPHQL_MUTATION)
        return (HttpRequest){request.method, request.path, EFFECT_WRITES, "a GraphQL mutation"};
    if (kind == GRAPHQL_QUERY && path == GRAPHQL_YES && is_usual)
        return (HttpRequest){request.method, request.path, EFFECT_QUERIES, "a GraphQL query"};
    if (kind != GRAPHQL_UNKNOWN)
        return request;
    request.kind = "a GraphQL request that is not plainly a query";
    if (!equal(request.method, "POST") &&
        (exchange->request.has_body || strcasestr(exchange->query ?: "", "query=")))
        request.effect = EFFECT_WRITES;
    return request;
}

static HttpRequest request_of(Exchange *exchange, bool is_whole)
{
    HttpRequest request = {exchange->method, exchange->path};
    GraphqlPath graphql = http_graphql_path(exchange->upstream->routes, exchange->path);
    if (exchange->wants_websocket)
        return (HttpRequest){request.method, request.path, EFFECT_WRITES, "a WebSocket"};
    if (is_git_push(exchange))
        return (HttpRequest){request.method, request.path, EFFECT_WRITES, "a git push"};
    if (graphql)
        return with_graphql(exchange, request, graphql, is_whole);
    if (is_git_fetch(exchange))
        return (HttpRequest){request.method, request.path, EFFECT_READS, "a git fetch"};
    if (is_grpc(exchange->request.fields))
        return (HttpRequest){request.method, request.path,
                             is_grpc_read(exchange) ? EFFECT_READS : EFFECT_BY_METHOD,
                             "a gRPC call"};
    return request;
}

/* Rails also takes a body without a type for a form. */
static bool may_have_form(const Exchange *exchange)
{
    const Flow *request = &exchange->request;
    bool is_form = !fields_find(request->fields, "content-type");
    for_each(field, request->fields)
        is_form |= header_names_alike(field->name, "content-type") &&
                   (!*field->value || strcasestr(field->value, "urlencoded"));
    return is_form && request->has_body && equal(exchange->method, "POST");
}

/* One that a form could ask for in the place of POST, and that is refused; or NULL. */
static const char *refused_override(Exchange *exchange)
{
    static const char *const METHODS[] = {"DELETE", "PUT", "PATCH", "GET"};
    for (size_t i = 0; i < COUNT(METHODS) && may_have_form(exchange); i++)
        if (decide(exchange, (HttpRequest){METHODS[i], exchange->path}).hint)
            return METHODS[i];
    return NULL;
}

bool judge_needs_body(Exchange *exchange)
{
    Routes routes = exchange->upstream->routes;
    if (!exchange->request.has_body || !http_has_lists(routes))
        return false;
    return http_graphql_path(routes, exchange->path) ||
           (refused_override(exchange) && !decide(exchange, request_of(exchange, false)).hint);
}

static void add_overrides(Arena *arena, const char *form_text, Strings *methods)
{
    Fields form = form_fields(arena, form_text);
    for (size_t i = 0; i < COUNT(OVERRIDING_NAMES); i++) {
        Strings values = form_values(arena, form, OVERRIDING_NAMES[i]);
        for_each(value, values)
            list_add(arena, methods, *value);
    }
}

/* The methods that a server might take in the place of the request's own. */
static Strings overrides_of(Exchange *exchange, bool is_whole)
{
    Arena *arena = &exchange->arena;
    const Flow *request = &exchange->request;
    Strings methods = {0};
    for_each(field, request->fields)
        for (size_t i = 0; i < COUNT(OVERRIDING_FIELDS); i++)
            if (header_names_alike(field->name, OVERRIDING_FIELDS[i]))
                list_add(arena, &methods, field->value);
    add_overrides(arena, exchange->query ?: "", &methods);
    for (size_t at = 0; is_whole && may_have_form(exchange) && at < request->body.size;
         at += strlen(request->body.data + at) + 1)
        add_overrides(arena, request->body.data + at, &methods);
    return methods;
}

/* NULL where a server could make more than one of it. */
static const char *as_method(Arena *arena, const char *value)
{
    char *method = arena_copy(arena, value);
    for (char *at = method; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    return is_token(method) && strlen(method) < 32 ? method : NULL;
}

static HttpVerdict with_overrides(Exchange *exchange, HttpRequest request, HttpVerdict verdict,
                                  bool is_whole)
{
    Arena *arena = &exchange->arena;
    Strings values = overrides_of(exchange, is_whole);
    bool is_open = guard_of(exchange)->plan->request_level > LEVEL_READ &&
                   !http_has_lists(exchange->upstream->routes);
    for_each(value, values) {
        const char *method = as_method(arena, *value);
        if (!**value || equal(method ?: "", request.method) || (is_open && !method))
            continue;
        if (!method || (values.count > MOST_OVERRIDES && !is_open))
            return (HttpVerdict){OPERATION_WRITE, .why = "it overrides its method with several",
                                 .hint = "no grant can allow this; name one method"};
        HttpVerdict other = decide(exchange, (HttpRequest){method, request.path});
        other.why =
            arena_format(arena, "it overrides its method with %s, and %s", method, other.why);
        if (other.hint)
            return other;
        if (other.operation == OPERATION_WRITE)
            verdict.operation = OPERATION_WRITE;
        if (other.allowing.count < verdict.allowing.count)
            verdict.allowing = other.allowing;
    }
    const char *hidden = is_whole && !fields_find(exchange->request.fields, "content-encoding")
                             ? NULL
                             : refused_override(exchange);
    if (!hidden)
        return verdict;
    return (HttpVerdict){
        OPERATION_WRITE,
        .why =
            arena_format(arena, "its form is too large to search for a _method such as %s", hidden),
        .hint = "give the body its real Content-Type, or send a form of at most 4M, uncompressed"};
}

Judgement judge_request(Exchange *exchange, bool is_whole)
{
    HttpRequest request = request_of(exchange, is_whole);
    Judgement judgement = {decide(exchange, request), exchange->method};
    if (!judgement.verdict.hint)
        judgement.verdict = with_overrides(exchange, request, judgement.verdict, is_whole);
    if (request.kind)
        judgement.statement =
            arena_format(&exchange->arena, "%s: %s", request.method, request.kind);
    if (judgement.verdict.hint && equal(request.method, "POST") &&
        fnmatch(NPM_AUDIT, request.path, FNM_EXTMATCH) == 0)
        judgement.excuse = "npm asks for advisories on what it installs, and goes on without them";
    return judgement;
}
