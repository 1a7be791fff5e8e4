/* How the tool finds addresses: in an /etc/hosts of its own, and else from the supervisor. So it
 * needs no DNS, and can carry nothing out by it. */
#include <sys/utsname.h>

#include "base/strings.h"
#include "policy/plan/planner.h"
#include "policy/plan/sites.h"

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
            endpoint_is_wildcard(endpoint) || equal(endpoint->name, "localhost"))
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
static void pin_hosts(Planner *planner, const char *own_name)
{
    Plan *plan = planner->plan;
    Arena *arena = planner->arena;
    bool ipv6 = declares_loopback(plan->connects, false) || declares_loopback(plan->listens, false);
    bool ipv4 = declares_loopback(plan->connects, true) || declares_loopback(plan->listens, true);
    const char *text =
        arena_format(arena, "# The names that this call may use.\n%s%s",
                     ipv4 || !ipv6 ? "127.0.0.1 localhost\n" : "", ipv6 ? "::1 localhost\n" : "");
    size_t without_names = strlen(text);
    text = host_lines(arena, host_lines(arena, text, plan->connects), plan->listens);
    bool has_names = strlen(text) > without_names;
    if (!strcasestr(text, arena_format(arena, " %s ", own_name)))
        text = arena_format(arena, "%s127.0.0.1 %s\n", text, own_name);
    PinnedFile hosts = {plan_resolve(planner, "/etc/hosts").path,
                        {arena_copy(arena, text), strlen(text)},
                        has_names};
    list_add(arena, &plan->pinned_files, hosts);
}

static bool has_own_name_server(const Plan *plan)
{
    for_each(endpoint, plan->connects)
        if (endpoint->protocol != PROTOCOL_UNIX && endpoint->first_port <= DNS_PORT &&
            endpoint->last_port >= DNS_PORT)
            return true;
    return plan->opens_network;
}

void pin_names(Planner *planner)
{
    static char settings[] = "# Reach answers the look-ups of this call.\n"
                             "nameserver 127.0.0.1\n"
                             "search .\n";
    Plan *plan = planner->plan;
    struct utsname host;
    uname(&host);
    pin_hosts(planner, host.nodename);
    bool has_wildcard = false;
    for_each(endpoint, plan->connects)
        has_wildcard |= endpoint_is_wildcard(endpoint);
    const char *path = plan_resolve(planner, "/etc/resolv.conf").path;
    if ((!has_wildcard || plan->opens_network) &&
        (has_own_name_server(plan) || declared_grant_meets(plan, path, RIGHT_WRITE)))
        return;
    plan->own_name = in_lower_case(planner->arena, host.nodename);
    list_add(planner->arena, &plan->pinned_files,
             (PinnedFile){path, {settings, strlen(settings)}, has_wildcard});
}
