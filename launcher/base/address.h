/* IP addresses in one form: IPv6, with IPv4 mapped into it, so that no spelling of an address can
 * get past a rule written for another. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

#include "base/memory.h"

typedef struct in6_addr Address;

enum {
    ADDRESS_BITS = 128,
    IPV4_BITS = 32
};

/* In ASCII, and without a last dot. */
bool is_host_name(const char *text);

bool address_parse(const char *text, Address *address);
Address address_from_ipv4(struct in_addr ipv4);
bool address_is_ipv4(const Address *address);
bool address_is_loopback(const Address *address);
bool address_is_any(const Address *address);
/* False for a loopback, private, link-local or multicast address, and for a cloud's metadata
 * service, also where IPv6 wraps one. */
bool address_is_public(const Address *address);
/* Whether both are of one family and their first `prefix` bits agree. */
bool address_in_range(const Address *address, const Address *range, unsigned prefix);

const char *address_text(Arena *arena, const Address *address);
/* 127.0.0.1:80 or [::1]:80 */
const char *host_with_port(Arena *arena, const char *host, unsigned port);
const char *address_with_port(Arena *arena, const Address *address, unsigned port);
