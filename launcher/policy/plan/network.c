/* The declared endpoints as addresses. Names are resolved here, once, and the tool finds them in an
 * /etc/hosts of its own, so that it needs no DNS and can carry nothing out by it. */
#include <errno.h>
#include <sys/utsname.h>

#include "base/getent.h"
#include "policy/plan/planner.h"

#define LOCALHOST "localhost"

/* Lines that start with an address, as `getent ahosts` prints them. */
static char *addresses_of(Planner *planner, const char *name)
{
    if (equal(name, LOCALHOST) || ends_with(name, "." LOCALHOST)) /* RFC 6761 */
        return arena_copy(planner->arena, "127.0.0.1 STREAM\n::1 STREAM\n");
    return getent(planner->arena, "ahosts", name);
}

static bool add_named(Planner *planner, Endpoints *list, Endpoint endpoint, Error *error)
{
    char *lines = addresses_of(planner, endpoint.name);
    if (!lines && errno)
        return fail_at(error, REASON_PROTECTION_UNAVAILABLE, endpoint.line,
                       "network: cannot resolve %s with " GETENT ": %m; install it, or declare an "
                       "address",
                       endpoint.name);
    if (!lines) {
        list_add(planner->arena, &planner->plan->unresolved_names, endpoint.name);
        add_warning(planner, endpoint.line, "%s does not resolve on this host", endpoint.name);
    }
    endpoint.prefix = ADDRESS_BITS;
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
            if (known->name && equal(known->name, endpoint->name)) {
                Endpoint watched = *endpoint;
                watched.address = known->address;
                watched.prefix = known->prefix;
                list_add(planner->arena, &planner->plan->watched_peers, watched);
            }
    }
}

static bool declares_loopback(Endpoints endpoints, bool ipv4)
{
    for_each(endpoint, endpoints)
        if (endpoint->protocol != PROTOCOL_UNIX && address_is_loopback(&endpoint->address) &&
            address_is_ipv4(&endpoint->address) == ipv4)
            return true;
    return false;
}

static const char *host_lines(Arena *arena, const char *text, Endpoints endpoints)
{
    for_each(endpoint, endpoints) {
        if (endpoint->protocol == PROTOCOL_UNIX || !endpoint->name ||
            equal(endpoint->name, LOCALHOST))
            continue;
        const char *line =
            arena_format(arena, "\n%s %s %s.\n", address_text(arena, &endpoint->address),
                         endpoint->name, endpoint->name);
        if (!strstr(text, line))
            text = arena_format(arena, "%s%s", text, line + 1);
    }
    return text;
}

/* A client tries every address of localhost, so it is told only of those that it may reach. */
static void pin_hosts(Planner *planner)
{
    Plan *plan = planner->plan;
    Arena *arena = planner->arena;
    struct utsname host;
    uname(&host);
    bool ipv6 = declares_loopback(plan->connects, false) || declares_loopback(plan->listens, false);
    bool ipv4 = declares_loopback(plan->connects, true) || declares_loopback(plan->listens, true);
    const char *text =
        arena_format(arena, "# The names that this call may use.\n%s%s",
                     ipv4 || !ipv6 ? "127.0.0.1 localhost\n" : "", ipv6 ? "::1 localhost\n" : "");
    size_t without_names = strlen(text);
    text = host_lines(arena, host_lines(arena, text, plan->connects), plan->listens);
    bool has_names = strlen(text) > without_names;
    if (!strcasestr(text, arena_format(arena, " %s ", host.nodename)))
        text = arena_format(arena, "%s127.0.0.1 %s\n", text, host.nodename);
    PinnedFile hosts = {plan_resolve(planner, "/etc/hosts").path,
                        {arena_copy(arena, text), strlen(text)},
                        has_names};
    list_add(arena, &plan->pinned_files, hosts);
}

bool plan_network(Planner *planner, Error *error)
{
    Plan *plan = planner->plan;
    const SandboxSettings *sandbox = &planner->tool->sandbox;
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
        !add_endpoints(planner, &plan->listens, sandbox->listen, error))
        return false;
    grant_sockets(planner, plan->connects, 0, "a declared socket");
    grant_sockets(planner, plan->listens, RIGHT_SOCKET, "sandbox.listen");
    for_each(source, planner->manifest->sources)
        if (source->sensitive.value && plan->connects.count)
            watch_source(planner, source);
    if (planner->input->warnings)
        warn_of_skipped_lists(planner);
    pin_hosts(planner);
    return true;
}
