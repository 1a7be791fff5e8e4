#include "guard/http/upstream.h"

#include "guard/connection/tls.h"
#include "policy/manifest/endpoint.h"

static bool is_at_peer(const Upstream *upstream, const Site *site)
{
    for_each(route, upstream->connection->routes)
        if (route_has_site(route, site))
            return true;
    return false;
}

/* `localhost` and a loopback address are one server, which goes by the manifest's spelling. */
static Site as_declared(const Upstream *upstream, Arena *arena, Site site)
{
    const Peer *peer = &upstream->connection->peer;
    if (!address_is_loopback(&peer->address) || is_at_peer(upstream, &site))
        return site;
    const char *address = address_text(arena, &peer->address);
    Site other = {PROTOCOL_TCP,
                  equal(site.host, "localhost") ? address
                  : equal(site.host, address)   ? "localhost"
                                                : site.host,
                  site.port};
    return is_at_peer(upstream, &other) ? other : site;
}

Site upstream_site(const Upstream *upstream, Arena *arena, const char *authority)
{
    const Peer *peer = &upstream->connection->peer;
    if (peer->protocol == PROTOCOL_UNIX)
        return (Site){PROTOCOL_UNIX, peer->path};
    Site site = {PROTOCOL_TCP, .port = peer->port};
    char *host = in_lower_case(arena, authority);
    char *port = ends_with(host, "]") ? NULL : strrchr(host, ':');
    if (port)
        *port++ = '\0';
    if (port && (strlen(port) > 5 || !*port || port[strspn(port, "0123456789")]))
        return site;
    site.port = port ? (unsigned)strtoul(port, NULL, 10) : site.port;
    bool is_bracketed = *host == '[' && ends_with(host, "]");
    if (is_bracketed || ends_with(host, "."))
        host[strlen(host) - 1] = '\0';
    Address address;
    if (address_parse(host + is_bracketed, &address) && is_bracketed == !!strchr(host, ':'))
        site.host = address_text(arena, &address);
    else if (is_host_name(host))
        site.host = host;
    return site.host ? as_declared(upstream, arena, site) : site;
}

Site upstream_usual_site(const Upstream *upstream, Arena *arena)
{
    const Peer *peer = &upstream->connection->peer;
    Site site = {peer->protocol, peer->path ?: address_text(arena, &peer->address), peer->port};
    for_each(route, upstream->connection->routes)
        if (!is_at_peer(upstream, &site) && route->endpoint.name &&
            !endpoint_is_wildcard(&route->endpoint))
            site.host = route->endpoint.name;
    return site;
}

/* While it learns, Reach lets the tool ask any server for anything. */
static Routes open_routes(Arena *arena)
{
    Routes routes = {0};
    list_add(arena, &routes, (Route){{"that is being learnt"}, .trusts_system = true});
    list_add(arena, &routes.items[0].rules.graphql, (Text){"/**/graphql"});
    return routes;
}

Routes upstream_routes(const Upstream *upstream, Arena *arena, const Site *site)
{
    const Connection *connection = upstream->connection;
    if (site->host && !connection->routes.count)
        return open_routes(arena);
    return site->host && is_at_peer(upstream, site)
               ? site_routes(arena, connection->guard->plan, site, upstream->is_tls)
               : (Routes){0};
}

void upstream_choose(Upstream *upstream, const Site *site)
{
    Arena *arena = &upstream->connection->arena;
    upstream->site = (Site){site->protocol, arena_copy(arena, site->host), site->port};
    upstream->routes = upstream_routes(upstream, arena, &upstream->site);
}

RequestCounts *record_connect(Connection *connection, const Site *site, bool is_tls)
{
    Arena *arena = &connection->arena;
    const char *target = arena_format(arena, "CONNECT %s", site_origin(arena, site, is_tls));
    RequestCounts *counts =
        record_form(connection->guard, OPERATION_READ, "CONNECT", TEXTS(target));
    record_sent(connection->guard, counts, 0);
    return counts;
}

DialReply upstream_dial(Connection *connection, const Site *site, bool is_tls, bool is_wildcard)
{
    RequestCounts *counts = is_wildcard ? record_connect(connection, site, is_tls) : NULL;
    uint64_t began_us = monotonic_us();
    DialReply reply = dial_server(connection, site, is_tls);
    if (counts)
        record_outcome(connection->guard, counts, began_us,
                       dial_has_failed(&reply) ? "unreachable" : NULL, 0);
    return reply;
}

/* Many clients show nothing of a 502 but its number. */
static void note_tls(Upstream *upstream, const char *hint, const char *excuse)
{
    Connection *connection = upstream->connection;
    if (connection->routes.count)
        record_refusal(connection,
                       (Refusal){OPERATION_CONNECT,
                                 site_origin(&connection->arena, &upstream->site, true),
                                 .hint = hint, .line = upstream->routes.items[0].endpoint.line,
                                 .excuse = excuse});
}

bool upstream_connect(Upstream *upstream, Bytes protocols)
{
    Connection *connection = upstream->connection;
    Arena *arena = &connection->arena;
    if (upstream->is_tried)
        return !upstream->failure;
    upstream->is_tried = true;
    upstream->dial = upstream_dial(connection, &upstream->site, upstream->is_tls,
                                   endpoint_is_wildcard(&upstream->routes.items[0].endpoint));
    const char *fault = NULL;
    if (dial_has_failed(&upstream->dial)) {
        upstream->error = "unreachable";
        upstream->failure = upstream->dial.detail;
    } else if (upstream->is_tls &&
               (fault = tls_connect_host(connection, upstream->routes, upstream->site.host,
                                         protocols, &upstream->protocol))) {
        upstream->error = "tls";
        upstream->failure = arena_format(arena,
                                         "TLS with %s has failed (%s), and the guard verifies each "
                                         "server, whatever the tool asks; %s",
                                         upstream->site.host, fault, tls_remedy(connection));
        note_tls(upstream, upstream->failure, "the server is at fault, and not the tool");
    } else if (tls_server_wants_certificate(connection)) {
        note_tls(upstream, CLIENT_CERTIFICATE_ADVICE, "a server may go on without it");
    }
    if (upstream->failure)
        channel_close(&connection->server);
    return !upstream->failure;
}
