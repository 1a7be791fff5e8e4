#include "policy/plan/decide.h"

#include <fnmatch.h>

#include "base/path.h"
#include "base/strings.h"
#include "policy/plan/protections.h"

static const DenyRule OTHER_PROCESS = {
    .rights = RIGHTS_ALL,
    .why = "it belongs to a process outside the call",
};

static const DenyRule SHOWN_THROUGH = {
    .rights = RIGHT_NAME,
    .why = "it leads to a grant that shows through a private folder",
};

/* What `ps` reads. A grant can open these, but never a process's memory, environment or files. */
static bool is_private_to_its_process(const char *path)
{
    return starts_with(path, "/proc/") &&
           fnmatch("/proc/[0-9]*/*", path, FNM_PATHNAME | FNM_LEADING_DIR) == 0 &&
           fnmatch("/proc/[0-9]*/@(stat|statm|status|cmdline|comm)", path,
                   FNM_PATHNAME | FNM_EXTMATCH) != 0;
}

static bool covers(const Grant *grant, const char *path, unsigned rights)
{
    if ((grant->rights & rights) != rights)
        return false;
    if (grant->extent == EXTENT_FILE)
        return equal(path, grant->path);
    /* A granted folder's own name is its parent's to change. */
    return rights & RIGHT_NAME ? path_below(path, grant->path) : path_within(path, grant->path);
}

bool plan_shows_through(const Plan *plan, const Grant *grant)
{
    for_each(redirect, plan->redirects)
        if (grant->origin != ORIGIN_PRIVATE && path_below(grant->path, redirect->from))
            return true;
    return false;
}

const Grant *plan_private_grant(const Plan *plan, const char *path)
{
    const Grant *found = NULL;
    for_each(grant, plan->grants)
        if (!found && grant->origin == ORIGIN_PRIVATE && path_within(path, grant->path))
            found = grant;
    if (!found)
        return NULL;
    for_each(grant, plan->grants)
        if (grant->origin != ORIGIN_PRIVATE && path_within(path, grant->path) &&
            path_below(grant->path, found->path))
            return NULL;
    return found;
}

static bool is_under_manifest_grant(const Plan *plan, const char *path)
{
    for_each(grant, plan->grants)
        if (grant->origin == ORIGIN_MANIFEST && path_within(path, grant->path))
            return true;
    return false;
}

/* A pattern for anywhere holds under the manifest's grants, and not in the baseline. */
static bool holds_at(const Plan *plan, const DenyRule *deny_rule, const char *path)
{
    return deny_rule->pattern.root || is_under_manifest_grant(plan, path);
}

const DenyRule *plan_deny_at(const Plan *plan, const char *path, unsigned rights)
{
    if (is_private_to_its_process(path))
        return &OTHER_PROCESS;
    for_each(deny_rule, plan->deny_rules)
        if ((deny_rule->rights & rights) && pattern_matches(&deny_rule->pattern, path) &&
            holds_at(plan, deny_rule, path))
            return plan_private_grant(plan, path) ? NULL : deny_rule;
    return NULL;
}

const DenyRule *plan_deny_on_links(const Plan *plan, Strings links, unsigned rights)
{
    for_each(link, links) {
        const DenyRule *deny_rule = plan_deny_at(plan, *link, rights);
        if (deny_rule && deny_rule->is_declared && deny_rule->pattern.glob)
            return deny_rule;
    }
    return NULL;
}

const DenyRule *plan_deny_through(const Plan *plan, const char *path)
{
    if (plan_private_grant(plan, path)) {
        for_each(grant, plan->grants)
            if (plan_shows_through(plan, grant) && path_within(grant->path, path))
                return &SHOWN_THROUGH;
        return NULL;
    }
    for_each(deny_rule, plan->deny_rules)
        if (pattern_passes_through(&deny_rule->pattern, path) && holds_at(plan, deny_rule, path))
            return deny_rule;
    return NULL;
}

bool plan_keeps_rules(const Plan *plan, const char *from, const char *to)
{
    if (!plan_private_grant(plan, from) != !plan_private_grant(plan, to))
        return false;
    for_each(deny_rule, plan->deny_rules) {
        const Pattern *pattern = &deny_rule->pattern;
        if (pattern->at_any_depth && pattern->root &&
            path_within(from, pattern->root) != path_within(to, pattern->root))
            return false;
    }
    return true;
}

Verdict plan_decide(const Plan *plan, const char *path, unsigned rights)
{
    Verdict verdict = {.deny_rule = plan_deny_at(plan, path, rights)};
    if (verdict.deny_rule)
        return verdict;

    bool is_private = plan_private_grant(plan, path);
    for_each(grant, plan->grants) {
        if ((grant->origin == ORIGIN_PRIVATE) != is_private || !covers(grant, path, rights))
            continue;
        bool is_in_kernel = (grant->kernel_rights & rights) == rights;
        if (!verdict.is_allowed || (is_in_kernel && !verdict.is_in_kernel))
            verdict = (Verdict){.is_allowed = true, .is_in_kernel = is_in_kernel, .grant = grant};
    }
    for_each(watch, plan->watches)
        if (verdict.is_allowed && !is_private && pattern_matches(watch, path))
            verdict.is_watched = true;
    return verdict;
}

const PinnedFile *plan_writable_pin(const Plan *plan)
{
    for_each(file, plan->pinned_files)
        if (file->is_needed && plan_decide(plan, file->path, RIGHT_WRITE).is_allowed)
            return file;
    return NULL;
}

const Endpoint *endpoint_for(Endpoints endpoints, const Peer *peer)
{
    for_each(endpoint, endpoints) {
        if (endpoint->protocol != peer->protocol)
            continue;
        if (peer->protocol == PROTOCOL_UNIX
                ? equal(endpoint->name, peer->path)
                : peer->port >= endpoint->first_port && peer->port <= endpoint->last_port &&
                      address_in_range(&peer->address, &endpoint->address, endpoint->prefix))
            return endpoint;
    }
    return NULL;
}

const char *peer_text(Arena *arena, const Peer *peer)
{
    return peer->protocol == PROTOCOL_UNIX ? peer->path
                                           : address_with_port(arena, &peer->address, peer->port);
}

/* Leave to listen on every address covers each single one; [::] covers IPv4 too, as it does for the
 * kernel. */
const Endpoint *endpoint_to_listen(const Plan *plan, const Peer *peer)
{
    Peer on_any_ipv6 = {peer->protocol, IN6ADDR_ANY_INIT, peer->port, peer->path};
    Peer on_any_ipv4 = on_any_ipv6;
    on_any_ipv4.address = address_from_ipv4((struct in_addr){INADDR_ANY});
    return endpoint_for(plan->listens, peer)
               ?: endpoint_for(plan->listens, address_is_ipv4(&peer->address) ? &on_any_ipv4 : peer)
               ?: endpoint_for(plan->listens, &on_any_ipv6);
}

bool plan_needs_guard(const Plan *plan)
{
    return plan->routes.count || plan->opens_network;
}

bool plan_needs_authority(const Plan *plan)
{
    for_each(route, plan->routes)
        if (route->endpoint.service.tls >= TLS_VERIFY_CA)
            return true;
    return plan->opens_network;
}

bool route_leads_to(const Route *route, const Peer *peer)
{
    return endpoint_for((Endpoints){(Endpoint *)&route->endpoint, 1}, peer);
}

bool plan_guards(const Plan *plan, const Peer *peer)
{
    for_each(route, plan->routes)
        if (route_leads_to(route, peer))
            return true;
    return false;
}

const char *plan_requests_protection(const Plan *plan)
{
    for_each(endpoint, plan->connects)
        if (!service_is_guarded(&endpoint->service))
            return NO_PROTECTION;
    return plan->routes.count ? LAYER_GUARD : NULL;
}
