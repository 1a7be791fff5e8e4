/* The declared endpoints as addresses. */
#include <errno.h>

#include "base/getent.h"
#include "policy/plan/planner.h"
#include "policy/plan/proxy.h"

/* Lines that start with an address, as `getent ahosts` prints them. */
static char *addresses_of(Planner *planner, const char *name)
{
    if (name_is_local(name))
        return arena_copy(planner->arena, "127.0.0.1 STREAM\n::1 STREAM\n");
    return getent(planner->arena, "ahosts", name);
}

/* One for each name, so that the address says which source the tool has used. */
static void add_placeholder(Planner *planner, Endpoints *list, Endpoint endpoint)
{
    endpoint.address = placeholder_address(list->count);
    for_each(known, *list)
        if (known->name && equal(known->name, endpoint.name))
            endpoint.address = known->address;
    list_add(planner->arena, list, endpoint);
}

static bool add_named(Planner *planner, Endpoints *list, Endpoint endpoint, Error *error)
{
    Plan *plan = planner->plan;
    endpoint.prefix = ADDRESS_BITS;
    if (endpoint_is_wildcard(&endpoint)) {
        add_placeholder(planner, list, endpoint);
        return true;
    }
    char *lines = addresses_of(planner, endpoint.name);
    if (!lines && errno)
        return fail_at(error, REASON_PROTECTION_UNAVAILABLE, endpoint.line,
                       "network: cannot resolve %s with " GETENT ": %m; install it, or declare an "
                       "address",
                       endpoint.name);
    bool is_dialled = list == &plan->connects && endpoint_is_dialled(&endpoint);
    Site site = {PROTOCOL_TCP, endpoint.name, endpoint.first_port};
    if (!lines && is_dialled)
        add_placeholder(planner, list, endpoint);
    if (!lines && !(is_dialled && proxy_serves(&plan->proxy, &site))) {
        list_add(planner->arena, &plan->unresolved_names, endpoint.name);
        add_warning(planner, endpoint.line, "%s does not resolve on this host", endpoint.name);
    }
    for (char *line; (line = strsep(&lines, "\n"));)
        if (strstr(line, "STREAM") && address_parse(strsep(&line, " "), &endpoint.address))
            list_add(planner->arena, list, endpoint);
    return true;
}

static bool is_sidecar(const Planner *planner, const Resolved *socket)
{
    Resolved own = plan_resolve(planner, planner->input->request.sidecar.socket);
    return equal(own.path, socket->path) ||
           (!own.error && !socket->error && same_file(&own.status, &socket->status));
}

static bool add_unix(Planner *planner, Endpoints *list, Endpoint endpoint, Error *error)
{
    Text text = {endpoint.name, endpoint.line};
    if (*endpoint.name != '@') {
        if (!expand_path(planner, text, &endpoint.name, error))
            return false;
        Resolved target = plan_resolve(planner, endpoint.name);
        if (!check_links(planner, text, &target, error))
            return false;
        if (planner->input->request.sidecar.socket && is_sidecar(planner, &target))
            return fail_at(error, REASON_MANIFEST_INVALID, endpoint.line,
                           "`%s` is the sidecar's own socket, which no tool may reach; remove it",
                           endpoint.text);
        endpoint.name = target.path;
    }
    list_add(planner->arena, list, endpoint);
    return true;
}

static bool add_endpoints(Planner *planner, Endpoints *list, Endpoints declared, Error *error)
{
    for_each(endpoint, declared) {
        if (!endpoint->name)
            list_add(planner->arena, list, *endpoint);
        else if (!(endpoint->protocol == PROTOCOL_UNIX ? add_unix : add_named)(planner, list,
                                                                               *endpoint, error))
            return false;
    }
    return true;
}

static bool add_connects(Planner *planner, const Source *source, Endpoints declared, Error *error)
{
    size_t first = planner->plan->connects.count;
    return add_endpoints(planner, &planner->plan->connects, declared, error) &&
           add_routes(planner, source, first, error);
}

/* A socket's file is granted with no right of its own, so that it shows through a private /tmp. */
static void grant_sockets(Planner *planner, Endpoints endpoints, unsigned rights, const char *why)
{
    for_each(endpoint, endpoints)
        if (endpoint->protocol == PROTOCOL_UNIX && *endpoint->name == '/')
            list_add(planner->arena, &planner->plan->grants,
                     (Grant){endpoint->name, rights, ORIGIN_MANIFEST, why, endpoint->line});
}

/* A sensitive source is watched however the tool comes by it, but costs no look-up of its own. */
static void watch_source(Planner *planner, const Source *source)
{
    Error ignored;
    for_each(endpoint, source->endpoints) {
        if (!endpoint->name || endpoint->protocol == PROTOCOL_UNIX) {
            add_endpoints(planner, &planner->plan->watched_peers, (Endpoints){endpoint, 1},
                          &ignored);
            continue;
        }
        for_each(known, planner->plan->connects)
            if (known->name &&
                (equal(known->name, endpoint->name) || endpoint_has_name(known, endpoint->name) ||
                 endpoint_has_name(endpoint, known->name))) {
                Endpoint watched = *endpoint;
                watched.address = known->address;
                watched.prefix = known->prefix;
                list_add(planner->arena, &planner->plan->watched_peers, watched);
            }
    }
}

/* Without TLS, the guard could not tell the tool's own listener from the server. */
static bool check_listens(const Planner *planner, Error *error)
{
    for_each(route, planner->plan->routes) {
        const Endpoint *endpoint = &route->endpoint;
        Peer peer = {endpoint->protocol, endpoint->address, endpoint->first_port, endpoint->name};
        const Endpoint *own = endpoint_to_listen(planner->plan, &peer);
        if (own && route->source &&
            manifest_source(planner->manifest, route->source)->secrets.count &&
            endpoint->service.tls < TLS_VERIFY_CA &&
            (peer.protocol == PROTOCOL_UNIX || address_is_loopback(&peer.address)))
            return fail_at(
                error, REASON_MANIFEST_INVALID, own->line,
                "by listening on `%s` the tool could pose as %s, and be given its secret; "
                "listen on ports that leave that one out",
                own->text, endpoint->text);
    }
    return true;
}

bool plan_network(Planner *planner, Error *error)
{
    Plan *plan = planner->plan;
    const SandboxSettings *sandbox = &planner->tool->sandbox;
    plan->proxy = proxy_of_host(planner->arena, &(const char *){NULL});
    for_each(name, planner->tool->sources) {
        const WithheldSource *withheld = withheld_source(planner->input->withheld, name->text);
        const Source *source = manifest_source(planner->manifest, name->text);
        if (!withheld && !add_connects(planner, source, source->endpoints, error))
            return false;
        if (withheld && source->endpoints.count && !plan->withheld_endpoints)
            plan->withheld_endpoints = arena_format(
                planner->arena, "%s withholds the data source %s", withheld->by, name->text);
    }
    if (!add_connects(planner, NULL, sandbox->network, error) ||
        !add_endpoints(planner, &plan->listens, sandbox->listen, error) ||
        !check_listens(planner, error))
        return false;
    grant_sockets(planner, plan->connects, 0, "a declared socket");
    grant_sockets(planner, plan->listens, RIGHT_SOCKET, "sandbox.listen");
    for_each(source, planner->manifest->sources)
        if (source->sensitive.value && plan->connects.count)
            watch_source(planner, source);
    if (planner->input->warnings)
        warn_of_skipped_lists(planner);
    add_name_routes(planner);
    pin_names(planner);
    return true;
}
