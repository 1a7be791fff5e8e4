#include "policy/plan/proxy.h"

#include "base/strings.h"
#include "base/url_path.h"
#include "policy/manifest/endpoint.h"

/* A domain with or without its dot, an address or a range; each may have a port. */
static bool is_exception(Arena *arena, const char *text, const Site *site)
{
    Endpoint entry;
    Peer peer = {PROTOCOL_TCP, .port = site->port};
    const char *domain = text + strspn(text, "*.");
    if (endpoint_parse(arena, domain, &entry) &&
        endpoint_parse(arena, arena_format(arena, "%s:*", domain), &entry) &&
        endpoint_parse(arena, arena_format(arena, "[%s]:*", domain), &entry))
        return equal(text, "*");
    if (!entry.name)
        return address_parse(site->host, &peer.address) &&
               endpoint_for((Endpoints){&entry, 1}, &peer);
    return site->port >= entry.first_port && site->port <= entry.last_port &&
           (equal(site->host, entry.name) ||
            ends_with(site->host, arena_format(arena, ".%s", entry.name)));
}

bool proxy_serves(const Proxy *proxy, const Site *site)
{
    SCOPED(arena_free) Arena arena = {0};
    Address address;
    if (!proxy->host || site->protocol == PROTOCOL_UNIX || name_is_local(site->host) ||
        (address_parse(site->host, &address) && address_is_loopback(&address)))
        return false;
    char *rest = arena_copy(&arena, proxy->exceptions ?: "");
    for (const char *entry; (entry = strsep(&rest, ", "));)
        if (*entry && is_exception(&arena, entry, site))
            return false;
    return true;
}

static const char *either_variable(const char *lower, const char *upper)
{
    const char *value = getenv(lower);
    return value && *value ? value : getenv(upper) ?: "";
}

Proxy proxy_of_host(Arena *arena, const char **login)
{
    const char *url = either_variable("https_proxy", "HTTPS_PROXY");
    char *rest = arena_copy(arena, strncasecmp(url, "http://", 7) == 0 ? url + 7 : url);
    char *at = strrchr(rest, '@');
    Endpoint endpoint;
    *login = NULL;
    if (!*rest || strstr(rest, "://") ||
        endpoint_parse(arena, arena_format(arena, "http://%s", at ? at + 1 : rest), &endpoint) ||
        endpoint.protocol != PROTOCOL_TCP)
        return (Proxy){0};
    if (at)
        *login = url_unescape(arena, arena_slice(arena, rest, (size_t)(at - rest)), '?');
    return (Proxy){endpoint.name ?: address_text(arena, &endpoint.address), endpoint.first_port,
                   arena_copy(arena, either_variable("no_proxy", "NO_PROXY"))};
}
