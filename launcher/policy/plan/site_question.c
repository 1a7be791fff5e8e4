#include "policy/plan/site_question.h"

#include <fnmatch.h>

#include "base/strings.h"
#include "policy/plan/dns.h"
#include "policy/plan/http_rules.h"
#include "policy/plan/sites.h"

static void allow_by(Arena *arena, const Endpoint *endpoint, PlanAnswer *answer)
{
    *answer = (PlanAnswer){true, .target = answer->target, .line = endpoint->line,
                           .why = arena_format(arena, "the endpoint %s", endpoint->text)};
}

static void refuse(const Plan *plan, const char *why, const char *hint, PlanAnswer *answer)
{
    *answer = (PlanAnswer){
        .target = answer->target, .why = why, .hint = hint, .line = plan->declared.line};
}

static void add_note(Arena *arena, const char *note, PlanAnswer *answer)
{
    answer->note = arena_join(arena, answer->note ?: "", "; ", note);
}

void ask_look_up(Arena *arena, const Plan *plan, const char *name, PlanAnswer *answer)
{
    char *plain = in_lower_case(arena, name);
    if (ends_with(plain, "."))
        plain[strlen(plain) - 1] = '\0';
    *answer = (PlanAnswer){true, false, name, "it is this host's own name"};
    const Endpoints lists[] = {plan->connects, plan->listens};
    for (size_t i = 0; i < COUNT(lists); i++)
        for_each(endpoint, lists[i])
            if (endpoint_has_name(endpoint, plain))
                return allow_by(arena, endpoint, answer);
    if (equal(plain, "localhost") || equal(plain, plan->own_name ?: "localhost"))
        return;
    refuse(plan, "no endpoint has that name", lookup_hint(arena, plan, plain), answer);
    answer->is_probe = ends_with(plain, ".in-addr.arpa") || ends_with(plain, ".ip6.arpa");
    if (!plan->own_name)
        answer->note = "Reach does not answer this tool's look-ups, so a name server that it may "
                       "reach could";
}

/* The operation stands in for the headers and the body, which a question does not have. */
static HttpRequest with_effect(Operation operation, Routes routes, HttpRequest request,
                               const char *query, const char **note)
{
    const char *method = request.method;
    const char *path = request.path;
    bool writes = operation == OPERATION_WRITE;
    bool is_post = equal(method, "POST");
    bool is_get = equal(method, "GET");
    if (ends_with(path, "/git-receive-pack") ||
        (ends_with(path, "/info/refs") && (writes || equal(query, "service=git-receive-pack"))))
        return (HttpRequest){method, path, EFFECT_WRITES, "a git push"};
    if (http_graphql_path(routes, path) == GRAPHQL_YES && (is_post || is_get)) {
        *note = "only the request itself tells a GraphQL query from a mutation; `read` asks about "
                "a query, and `write` about a mutation";
        return (HttpRequest){method, path, writes ? EFFECT_WRITES : EFFECT_QUERIES,
                             "a GraphQL mutation"};
    }
    if (writes && is_get) {
        *note = "a GET that writes is taken for a WebSocket; `read` asks about a plain one";
        return (HttpRequest){method, path, EFFECT_WRITES, "a WebSocket"};
    }
    bool is_fetch = ends_with(path, "/git-upload-pack");
    if (is_post && (is_fetch || fnmatch(GRPC_READS, path, FNM_EXTMATCH) == 0)) {
        *note = is_fetch ? "it only reads if it is git's own fetch, from a server that has "
                           "answered as git; `write` asks about any other"
                         : "it only reads if it is a gRPC call; `write` asks about any other";
        request.effect = writes ? EFFECT_BY_METHOD : EFFECT_READS;
    }
    return request;
}

static void ask_request(Arena *arena, const Plan *plan, Operation operation, Routes routes,
                        const RequestTarget *target, PlanAnswer *answer)
{
    char *query = arena_format(arena, "%s%.*s", *target->name == '/' ? "" : "/",
                               (int)strcspn(target->name, "#"), target->name);
    HttpRequest request = {target->method
                               ?: operation == OPERATION_READ ? "GET"
                                                              : "POST",
                           http_path(arena, routes, strsep(&query, "?"))};
    const char *note = NULL;
    HttpVerdict verdict = http_decide(arena, plan, routes,
                                      with_effect(operation, routes, request, query ?: "", &note));
    *answer = (PlanAnswer){
        !verdict.hint,
        .target = arena_format(arena, "%s %s%s", request.method, target->server, request.path),
        .why = verdict.why,
        .hint = verdict.hint,
        .line = verdict.line ?: plan->declared.line,
        .note = note};
    if (answer->is_allowed && verdict.operation != operation)
        add_note(arena,
                 operation == OPERATION_READ ? "it counts as a write" : "it counts as a read",
                 answer);
    if (query)
        add_note(arena, "the lists see only the path, and not the query", answer);
}

static const Route *route_for(const Plan *plan, const Site *site, bool is_bare)
{
    for_each(route, plan->routes)
        if (!service_is_guarded(&route->endpoint.service) == is_bare && route_has_site(route, site))
            return route;
    return NULL;
}

/* As in the guard, `localhost` and a loopback address are one server. */
static Site site_of(Arena *arena, const Plan *plan, const Endpoint *asked, const Peer *peer)
{
    const char *address = address_text(arena, &peer->address);
    Site site = {peer->protocol, peer->path ?: asked->name ?: address, peer->port};
    if (!peer->path && address_is_loopback(&peer->address) && !route_for(plan, &site, false) &&
        !route_for(plan, &site, true) && equal(asked->name ?: "localhost", "localhost"))
        site.host = asked->name ? address : "localhost";
    return site;
}

static void judge_address(Arena *arena, const Plan *plan, const Site *site, PlanAnswer *answer)
{
    Address loopback;
    address_parse("127.0.0.1", &loopback);
    if (strings_contain(plan->unresolved_names, site->host))
        add_note(arena, "its name does not resolve on this host", answer);
    if (site_may_be_at(plan, site, &loopback) || site_may_be_at(plan, site, &in6addr_loopback))
        return;
    if (name_is_local(site->host))
        refuse(plan, "a wildcard leads only to public addresses, and that name is this host's",
               "declare the name itself, or its address beside the wildcard", answer);
    else
        add_note(arena,
                 "the guard still refuses it if the name leads to an address that is "
                 "neither public nor declared",
                 answer);
}

void ask_site(Arena *arena, const Plan *plan, Operation operation, const Endpoint *asked,
              const RequestQuestion *question, PlanAnswer *answer)
{
    bool is_http = asked->service.scheme == SCHEME_HTTP;
    bool is_tls = !is_http || asked->service.tls;
    Site site = site_of(arena, plan, asked, &question->peer);
    Routes routes = is_http ? site_routes(arena, plan, &site, is_tls) : (Routes){0};
    const Route *guarded = route_for(plan, &site, false);
    const Route *route = routes.count ? routes.items : guarded ?: route_for(plan, &site, true);
    bool has_name_checked = false;
    for_each(other, plan->routes)
        has_name_checked |= route_leads_to(other, &question->peer) &&
                            !service_is_database(&other->endpoint.service);
    if (is_http ? !routes.count && (guarded || (!route && has_name_checked))
                : !route && has_name_checked && asked->name)
        return refuse(
            plan,
            guarded ? arena_format(arena, "the endpoint is %s", guarded->endpoint.text)
                    : "that address is declared only under another name",
            arena_format(arena, "add \"%s\" to the endpoints of one of its sources", asked->text),
            answer);
    if (route && has_name_checked)
        allow_by(arena, &route->endpoint, answer);
    if (is_http && !routes.count)
        answer->why = arena_format(arena, "%s, whose bytes pass unread", answer->why);
    if (routes.count && operation != OPERATION_CONNECT)
        ask_request(arena, plan, operation, routes, &question->target, answer);
    if (route && answer->is_allowed && site.protocol == PROTOCOL_TCP)
        judge_address(arena, plan, &site, answer);
}
