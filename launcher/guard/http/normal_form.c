#include "guard/http/normal_form.h"

#include <fnmatch.h>
#include <http_parser.h>

#include "base/url_path.h"
#include "guard/http/answers.h"
#include "policy/manifest/headers.h"

static const char *const STEERING_FIELDS[] = {"forwarded",
                                              "x-forwarded-host",
                                              "x-forwarded-server",
                                              "x-forwarded-port",
                                              "x-forwarded-prefix",
                                              "x-forwarded-path",
                                              "x-forwarded-uri",
                                              "x-forwarded-method",
                                              "x-host",
                                              "x-original-host",
                                              "x-http-host-override",
                                              "x-original-url",
                                              "x-original-uri",
                                              "x-original-method",
                                              "x-rewrite-url",
                                              "x-override-url",
                                              "x-script-name",
                                              "script-name",
                                              "x-envoy-original-path",
                                              "proxy",
                                              "proxy-authorization"};

/* One server believes Content_Type, and the next does not. */
static bool mimics_content_field(const char *name)
{
    return fnmatch("content[!-a-z0-9]*", name, FNM_CASEFOLD) == 0;
}

void drop_steering_fields(Fields *fields)
{
    size_t kept = 0;
    for_each(field, *fields) {
        bool steers = header_is_of_transport(field->name) || mimics_content_field(field->name);
        for (size_t i = 0; i < COUNT(STEERING_FIELDS) && !steers; i++)
            steers = header_names_alike(field->name, STEERING_FIELDS[i]);
        if (!steers)
            fields->items[kept++] = *field;
    }
    fields->count = kept;
}

static bool is_method(const char *text)
{
    return *text && strlen(text) <= LONGEST_METHOD && !text[strspn(text, METHOD_CHARACTERS)];
}

static bool is_target(const char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text <= ' ' || *text == '\x7f' || *text == '#')
            return false;
    return true;
}

/* Each returns NULL, or what is wrong. */

/* A request may name its server in its target too, as it would to a proxy. */
static const char *take_authority(Exchange *exchange)
{
    const char *scheme = exchange->upstream->is_tls ? "https://" : "http://";
    const char *host = fields_find(exchange->request.fields, "host");
    if (strncasecmp(exchange->target, scheme, strlen(scheme)) == 0 && !exchange->authority) {
        const char *rest = exchange->target + strlen(scheme);
        size_t length = strcspn(rest, "/?");
        exchange->authority = arena_slice(&exchange->arena, rest, length);
        exchange->target =
            arena_format(&exchange->arena, "%s%s", rest[length] == '/' ? "" : "/", rest + length);
    }
    exchange->authority = exchange->authority ?: host;
    return fields_count(exchange->request.fields, "host") > 1 ||
                   (host && strcasecmp(host, exchange->authority) != 0)
               ? "it names two hosts"
               : NULL;
}

static const char *check_syntax(Exchange *exchange)
{
    const Flow *request = &exchange->request;
    if (!is_method(exchange->method) || equal(exchange->method, "CONNECT") ||
        equal(exchange->method, "PRI"))
        return "its method is a tunnel's, or is not written in capitals";
    if (exchange->wants_websocket && request->has_body)
        return "it asks for a WebSocket, and has a body";
    for_each(field, request->fields)
        if (!is_token(field->name) || !is_field_value(field->value))
            return "a header has a space in its name, or a control character";
    const char *fault = take_authority(exchange);
    bool is_for_server = equal(exchange->method, "OPTIONS") && equal(exchange->target, "*");
    return fault
               ?: is_target(exchange->target) && (*exchange->target == '/' || is_for_server)
                  ? NULL
                  : "its target is no path, or has a space or a #";
}

static const char *authority_of(Arena *arena, const Site *site, bool with_port)
{
    const char *host = arena_format(arena, strchr(site->host, ':') ? "[%s]" : "%s", site->host);
    return with_port ? arena_format(arena, "%s:%u", host, site->port) : host;
}

static void refuse_site(Exchange *exchange, const char *origin)
{
    Arena *arena = &exchange->arena;
    const char *declared = "";
    for_each(route, exchange->upstream->connection->routes)
        if (!strstr(declared, route->endpoint.text))
            declared = arena_join(arena, declared, ", ", route->endpoint.text);
    bool reads = equal(exchange->method, "GET") || equal(exchange->method, "HEAD");
    answer_refusal(
        exchange, HTTP_STATUS_FORBIDDEN,
        (Refusal){reads ? OPERATION_READ : OPERATION_WRITE,
                  .hint = arena_format(arena, "add \"%s\" to the endpoints of one of its sources",
                                       origin)},
        "that is not the endpoint which it has connected to",
        arena_format(arena, "Allowed at this address: %s.", declared));
}

/* False once it has answered. */
static bool find_site(Exchange *exchange)
{
    Arena *arena = &exchange->arena;
    Upstream *upstream = exchange->upstream;
    const char *typed = exchange->authority;
    Site site = exchange->site = typed                 ? upstream_site(upstream, arena, typed)
                                 : upstream->site.host ? upstream->site
                                                       : upstream_usual_site(upstream, arena);
    if (!site.host || !is_target(typed ?: "")) {
        answer_malformed(exchange, HTTP_STATUS_BAD_REQUEST, "its Host is no name or address");
        return false;
    }
    const char *origin = site_origin(arena, &site, upstream->is_tls);
    exchange->url = arena_format(arena, "%s%s", origin, url_path_normal(arena, exchange->path));
    if (site.protocol == PROTOCOL_TCP) /* a signed request has signed how it gives its port */
        exchange->authority =
            authority_of(arena, &site, !typed || (strchr(typed, ':') && !ends_with(typed, "]")));
    exchange->authority = exchange->authority ?: "localhost";
    if (upstream->site.host && equal(upstream->site.host, site.host) &&
        upstream->site.port == site.port)
        return true;
    if (!upstream_routes(upstream, arena, &site).count) {
        refuse_site(exchange, origin);
    } else if (upstream->site.host) {
        answer_refusal(exchange, HTTP_STATUS_FORBIDDEN,
                       (Refusal){OPERATION_READ, .hint = "open a connection for each host"},
                       arena_format(arena, "this connection is to %s", upstream->site.host), NULL);
        exchange->ends_connection = true;
    } else {
        upstream_choose(upstream, &site);
    }
    return exchange->state == EXCHANGE_NEW;
}

bool normalize_request(Exchange *exchange)
{
    Arena *arena = &exchange->arena;
    const Upstream *upstream = exchange->upstream;
    const char *fault = check_syntax(exchange);
    if (fault) {
        answer_malformed(exchange, HTTP_STATUS_BAD_REQUEST, fault);
        return false;
    }
    bool is_for_server = *exchange->target == '*';
    char *query = arena_copy(arena, is_for_server ? "/" : exchange->target);
    exchange->path = strsep(&query, "?");
    exchange->query = query;
    if (!find_site(exchange))
        return false;
    exchange->path = http_path(arena, upstream->routes, exchange->path);
    exchange->url = arena_format(
        arena, "%s%s", site_origin(arena, &exchange->site, upstream->is_tls), exchange->path);
    if (!is_for_server)
        exchange->target =
            query ? arena_format(arena, "%s?%s", exchange->path, query) : exchange->path;
    drop_steering_fields(&exchange->request.fields);
    return true;
}
