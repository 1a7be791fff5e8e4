#include "policy/plan/sites.h"

#include <arpa/inet.h>

#include "base/strings.h"
#include "base/url_path.h"

/* 198.18.0.0/15 is set aside for benchmarks, and so is routed nowhere. */
#define FIRST_PLACEHOLDER 0xc6135201
#define PLACEHOLDER_BITS (ADDRESS_BITS - 12)

bool endpoint_has_name(const Endpoint *endpoint, const char *name)
{
    if (endpoint->protocol == PROTOCOL_UNIX || !endpoint->name)
        return false;
    return endpoint_is_wildcard(endpoint)
               ? ends_with(name, endpoint->name + 1) && is_host_name(name)
               : equal(name, endpoint->name);
}

bool name_is_local(const char *name)
{
    return equal(name, "localhost") || ends_with(name, ".localhost");
}

Address placeholder_address(size_t number)
{
    return address_from_ipv4((struct in_addr){htonl(FIRST_PLACEHOLDER + (uint32_t)number)});
}

bool address_is_placeholder(const Address *address)
{
    Address first = placeholder_address(0);
    return address_in_range(address, &first, PLACEHOLDER_BITS);
}

bool endpoint_is_dialled(const Endpoint *endpoint)
{
    if (endpoint->service.scheme)
        return endpoint->service.scheme == SCHEME_HTTP;
    return endpoint_is_wildcard(endpoint) ||
           (endpoint->protocol == PROTOCOL_TCP && endpoint->name &&
            endpoint->first_port == HTTPS_PORT && endpoint->last_port == HTTPS_PORT);
}

static bool has_port(const Endpoint *endpoint, unsigned port)
{
    return port >= endpoint->first_port && port <= endpoint->last_port;
}

bool route_has_site(const Route *route, const Site *site)
{
    const Endpoint *endpoint = &route->endpoint;
    Peer peer = {site->protocol, .port = site->port, .path = site->host};
    if (site->protocol == PROTOCOL_UNIX || !endpoint->name)
        return (site->protocol == PROTOCOL_UNIX || address_parse(site->host, &peer.address)) &&
               route_leads_to(route, &peer);
    return has_port(endpoint, site->port) && endpoint_has_name(endpoint, site->host);
}

static bool is_listed(Routes routes, const Route *route)
{
    for_each(known, routes)
        if (equal(known->source ?: "", route->source ?: "") &&
            equal(known->endpoint.text, route->endpoint.text))
            return true;
    return false;
}

static bool has_site_or_alias(const Route *route, const Site *site)
{
    static const char *const ADDRESSES[] = {"127.0.0.1", "::1"};
    bool has_it = route_has_site(route, site);
    for (size_t i = 0; i < COUNT(ADDRESSES); i++) {
        const char *alias = equal(site->host, "localhost")    ? ADDRESSES[i]
                            : equal(site->host, ADDRESSES[i]) ? "localhost"
                                                              : NULL;
        has_it |= alias && route_has_site(route, &(Site){site->protocol, alias, site->port});
    }
    return has_it;
}

Routes site_routes(Arena *arena, const Plan *plan, const Site *site, bool is_tls)
{
    Routes routes = {0};
    for (int is_wildcard = false; is_wildcard <= true; is_wildcard++)
        for_each(route, plan->routes) {
            const Service *service = &route->endpoint.service;
            if (service->scheme == SCHEME_HTTP && (service->tls != TLS_UNSET) == is_tls &&
                endpoint_is_wildcard(&route->endpoint) == is_wildcard &&
                has_site_or_alias(route, site) && !is_listed(routes, route))
                list_add(arena, &routes, *route);
        }
    return routes;
}

const char *site_origin(Arena *arena, const Site *site, bool is_tls)
{
    if (site->protocol == PROTOCOL_UNIX)
        return arena_format(arena, "http://%s", url_escape(arena, site->host));
    const char *origin = arena_format(arena, strchr(site->host, ':') ? "%s://[%s]" : "%s://%s",
                                      is_tls ? "https" : "http", site->host);
    return site->port == (is_tls ? HTTPS_PORT : HTTP_PORT)
               ? origin
               : arena_format(arena, "%s:%u", origin, site->port);
}

/* Not another source's, whose rules a request under the wildcard would get round. */
static bool is_declared_for(const Plan *plan, const Route *wildcard, const Peer *peer)
{
    bool is_others = false;
    for_each(route, plan->routes) {
        const char *name = route->endpoint.name;
        if (!route_leads_to(route, peer))
            continue;
        if (equal(route->source ?: "", wildcard->source ?: "") &&
            (!name || equal(name, "localhost")))
            return true;
        is_others |= service_is_guarded(&route->endpoint.service);
    }
    for_each(endpoint, plan->connects)
        if (!is_others && !endpoint->name && endpoint_for((Endpoints){endpoint, 1}, peer))
            return true;
    return false;
}

bool site_may_be_at(const Plan *plan, const Site *site, const Address *address)
{
    Peer peer = {PROTOCOL_TCP, *address, site->port};
    for_each(route, plan->routes)
        if (route_has_site(route, site) &&
            (!endpoint_is_wildcard(&route->endpoint) || address_is_public(address) ||
             is_declared_for(plan, route, &peer)))
            return true;
    return plan->opens_network;
}
