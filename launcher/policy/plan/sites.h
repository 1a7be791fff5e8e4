/* The servers that the guard connects to by name: which routes lead to one, and which of its
 * addresses may be used. These functions are pure. */
#pragma once

#include "policy/plan/decide.h"

enum {
    HTTP_PORT = 80,
    HTTPS_PORT = 443,
    DNS_PORT = 53,
};

/* As a client names it. */
typedef struct {
    Protocol protocol;
    const char *host; /* a name in lower case, an address, or a socket's path */
    unsigned port;
} Site;

/* Whether it is the endpoint's name, or lies at any depth beneath its wildcard. */
bool endpoint_has_name(const Endpoint *endpoint, const char *name);
/* RFC 6761 gives these to loopback, whatever a resolver says. */
bool name_is_local(const char *name);

/* The tool gets such an address for a name that only the guard will resolve. No packet goes there.
 */
Address placeholder_address(size_t number);
bool address_is_placeholder(const Address *address);

/* Whether the guard connects by name, when it is needed. For the others the broker connects at
 * once, to the address that the tool gave. */
bool endpoint_is_dialled(const Endpoint *endpoint);
bool route_has_site(const Route *route, const Site *site);
/* Those of HTTP that have the site, with TLS or without: one for each entry of the manifest, and
 * those with a wildcard last. */
Routes site_routes(Arena *arena, const Plan *plan, const Site *site, bool is_tls);
/* https://api.example.com, with the port unless that is the usual one. */
const char *site_origin(Arena *arena, const Site *site, bool is_tls);

/* Whether the guard may connect there for the site. A wildcard leads to an address that is not
 * public only where its source, or a bare entry, declares that address. */
bool site_may_be_at(const Plan *plan, const Site *site, const Address *address);
