/* The declared endpoints as addresses. Names are resolved here, once, and the tool finds them in an
 * /etc/hosts of its own, so that it needs no DNS and can carry nothing out by it. */
#include <errno.h>
#include <sys/utsname.h>

#include "base/getent.h"
#include "base/text.h"
#include "policy/plan/parts.h"

#define LOCALHOST "localhost"

/* Lines that start with an address, as `getent ahosts` prints them. */
static char *addresses_of(Plan *plan, const char *name)
{
    if (equal(name, LOCALHOST) || ends_with(name, "." LOCALHOST)) /* RFC 6761 */
        return arena_copy(plan->arena, "127.0.0.1 STREAM\n::1 STREAM\n");
    return getent(plan->arena, "ahosts", name);
}

static bool add_named(Plan *plan, Endpoints *list, Endpoint endpoint, Error *error)
{
    char *lines = addresses_of(plan, endpoint.name);
    if (!lines && errno)
        return fail_at(error, REASON_PROTECTION_UNAVAILABLE, endpoint.line,
                       "network: cannot resolve %s with " GETENT ": %m; install it, or declare an "
                       "address",
                       endpoint.name);
    if (!lines) {
        list_add(plan->arena, &plan->unresolved_names, endpoint.name);
        add_warning(plan, endpoint.line, "%s does not resolve on this host", endpoint.name);
    }
    endpoint.prefix = ADDRESS_BITS;
    for (char *line; (line = strsep(&lines, "\n"));)
        if (strstr(line, "STREAM") && address_parse(strsep(&line, " "), &endpoint.address))
            list_add(plan->arena, list, endpoint);
    return true;
}

static bool is_sidecar(const Plan *plan, const Resolved *socket)
{
    Resolved own = plan_resolve(plan, plan->sidecar.socket);
    return equal(own.path, socket->path) ||
           (!own.error && !socket->error && same_file(&own.status, &socket->status));
}

static bool add_unix(Plan *plan, Endpoints *list, Endpoint endpoint, Error *error)
{
    Text text = {endpoint.name, endpoint.line};
    if (*endpoint.name != '@') {
        if (!expand_path(plan, text, &endpoint.name, error))
            return false;
        Resolved target = plan_resolve(plan, endpoint.name);
        if (!check_links(plan, text, &target, error))
            return false;
        if (plan->sidecar.socket && is_sidecar(plan, &target))
            return fail_at(error, REASON_MANIFEST_INVALID, endpoint.line,
                           "`%s` is the sidecar's own socket, which no tool may reach; remove it",
                           endpoint.text);
        endpoint.name = target.path;
    }
    list_add(plan->arena, list, endpoint);
    return true;
}

static bool add_endpoints(Plan *plan, Endpoints *list, Endpoints declared, Error *error)
{
    for_each(endpoint, declared) {
        if (!endpoint->name)
            list_add(plan->arena, list, *endpoint);
        else if (!(endpoint->protocol == PROTOCOL_UNIX ? add_unix : add_named)(plan, list,
                                                                               *endpoint, error))
            return false;
    }
    return true;
}

/* A socket's file is granted with no right of its own, so that it shows through a private /tmp. */
static void grant_sockets(Plan *plan, Endpoints endpoints, unsigned rights, const char *why)
{
    for_each(endpoint, endpoints)
        if (endpoint->protocol == PROTOCOL_UNIX && *endpoint->name == '/')
            list_add(plan->arena, &plan->grants,
                     (Grant){endpoint->name, rights, ORIGIN_MANIFEST, why, endpoint->line});
}

/* A sensitive source is watched however the tool comes by it, but costs no look-up of its own. */
static void watch_source(Plan *plan, const Source *source)
{
    Error ignored;
    for_each(endpoint, source->endpoints) {
        if (!endpoint->name || endpoint->protocol == PROTOCOL_UNIX) {
            add_endpoints(plan, &plan->watched_peers, (Endpoints){endpoint, 1}, &ignored);
            continue;
        }
        for_each(known, plan->connects)
            if (known->name && equal(known->name, endpoint->name)) {
                Endpoint watched = *endpoint;
                watched.address = known->address;
                watched.prefix = known->prefix;
                list_add(plan->arena, &plan->watched_peers, watched);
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
static void pin_hosts(Plan *plan)
{
    Arena *arena = plan->arena;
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
    PinnedFile hosts = {
        plan_resolve(plan, "/etc/hosts").path, {arena_copy(arena, text), strlen(text)}, has_names};
    list_add(arena, &plan->pinned_files, hosts);
}

bool plan_network(Plan *plan, const PlanInput *input, Error *error)
{
    (void)input;
    const SandboxSettings *sandbox = &plan->tool->sandbox;
    for_each(name, plan->tool->sources)
        if (!withholding_of(plan->withheld, name->text) &&
            !add_endpoints(plan, &plan->connects,
                           manifest_source(plan->manifest, name->text)->endpoints, error))
            return false;
    if (!add_endpoints(plan, &plan->connects, sandbox->network, error) ||
        !add_endpoints(plan, &plan->listens, sandbox->listen, error))
        return false;
    grant_sockets(plan, plan->connects, 0, "a declared socket");
    grant_sockets(plan, plan->listens, RIGHT_SOCKET, "sandbox.listen");
    for_each(source, plan->manifest->sources)
        if (source->sensitive.value && plan->connects.count)
            watch_source(plan, source);
    pin_hosts(plan);
    return true;
}
