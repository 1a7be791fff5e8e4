#include "guard/http/judge.h"

#include <fnmatch.h>
#include <http_parser.h>

#include "guard/http/graphql.h"
#include "guard/http/overrides.h"

#define GIT_REFS "/info/refs"
#define GIT_FETCH "git-upload-pack"
#define NPM_AUDIT "*/-/npm/v1/security/@(advisories/bulk|audits?(/quick))"

enum {
    MOST_REPOSITORIES = 10000
};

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
    return exchange->upstream->is_http2 && equal(exchange->method, "POST") && !exchange->query &&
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
    SCOPED(arena_free) Arena arena = {0};
    if (!equal(request.method, "POST") &&
        (exchange->request.has_body ||
         form_values(&arena, form_fields(&arena, exchange->query ?: ""), "query").count))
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

bool judge_needs_body(Exchange *exchange)
{
    Routes routes = exchange->upstream->routes;
    if (!exchange->request.has_body || !http_has_lists(routes))
        return false;
    return http_graphql_path(routes, exchange->path) ||
           (overrides_need_form(exchange) &&
            !exchange_decide(exchange, request_of(exchange, false)).hint);
}

Judgement judge_request(Exchange *exchange, bool is_whole)
{
    HttpRequest request = request_of(exchange, is_whole);
    Judgement judgement = {exchange_decide(exchange, request), exchange->method};
    const char *kind = request.kind;
    if (!judgement.verdict.hint)
        kind = overrides_judge(exchange, is_whole, &judgement.verdict) ?: kind;
    if (kind)
        judgement.statement = arena_format(&exchange->arena, "%s: %s", request.method, kind);
    if (judgement.verdict.hint && equal(request.method, "POST") &&
        fnmatch(NPM_AUDIT, request.path, FNM_EXTMATCH) == 0)
        judgement.excuse = "npm asks for advisories on what it installs, and goes on without them";
    return judgement;
}
