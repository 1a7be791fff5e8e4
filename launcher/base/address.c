#include "base/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_HOST = 253
};

enum {
    IPV4_OFFSET = 12
};

Address address_from_ipv4(struct in_addr ipv4)
{
    Address address = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    memcpy(address.s6_addr + IPV4_OFFSET, &ipv4, sizeof ipv4);
    return address;
}

bool address_parse(const char *text, Address *address)
{
    struct in_addr ipv4;
    if (inet_pton(AF_INET, text, &ipv4) != 1)
        return inet_pton(AF_INET6, text, address) == 1;
    *address = address_from_ipv4(ipv4);
    return true;
}

bool address_is_ipv4(const Address *address)
{
    return IN6_IS_ADDR_V4MAPPED(address);
}

bool address_is_loopback(const Address *address)
{
    return address_is_ipv4(address) ? address->s6_addr[IPV4_OFFSET] == IN_LOOPBACKNET
                                    : IN6_IS_ADDR_LOOPBACK(address);
}

bool address_is_any(const Address *address)
{
    return address_is_ipv4(address) ? address->s6_addr32[3] == 0 : IN6_IS_ADDR_UNSPECIFIED(address);
}

bool address_in_range(const Address *address, const Address *range, unsigned prefix)
{
    unsigned whole = prefix / 8;
    unsigned spare = prefix % 8;
    return address_is_ipv4(address) == address_is_ipv4(range) &&
           memcmp(address, range, whole) == 0 &&
           (spare == 0 || (address->s6_addr[whole] ^ range->s6_addr[whole]) >> (8 - spare) == 0);
}

const char *address_text(Arena *arena, const Address *address)
{
    char *text = arena_alloc(arena, INET6_ADDRSTRLEN);
    if (address_is_ipv4(address))
        inet_ntop(AF_INET, address->s6_addr + IPV4_OFFSET, text, INET6_ADDRSTRLEN);
    else
        inet_ntop(AF_INET6, address, text, INET6_ADDRSTRLEN);
    return text;
}

const char *host_with_port(Arena *arena, const char *host, unsigned port)
{
    return arena_format(arena, strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, port);
}

const char *address_with_port(Arena *arena, const Address *address, unsigned port)
{
    return host_with_port(arena, address_text(arena, address), port);
}

static bool is_in_any(const Address *address, const char *const *ranges)
{
    for (; *ranges; ranges++) {
        char start[INET6_ADDRSTRLEN] = "";
        const char *slash = strchr(*ranges, '/');
        Address range;
        address_parse(memcpy(start, *ranges, (size_t)(slash - *ranges)), &range);
        unsigned prefix = (unsigned)strtoul(slash + 1, NULL, 10);
        if (address_in_range(address, &range,
                             address_is_ipv4(&range) ? ADDRESS_BITS - IPV4_BITS + prefix : prefix))
            return true;
    }
    return false;
}

static bool wraps_public(const Address *address, size_t at)
{
    struct in_addr inner;
    memcpy(&inner, address->s6_addr + at, sizeof inner);
    Address ipv4 = address_from_ipv4(inner);
    return address_is_public(&ipv4);
}

bool address_is_public(const Address *address)
{
    static const char *const CLOSED[] = {
        "0.0.0.0/8",        "10.0.0.0/8",    "100.64.0.0/10", "127.0.0.0/8",
        "168.63.129.16/32", /* Azure's own services */
        "169.254.0.0/16",   "172.16.0.0/12", "192.0.0.0/24",  "192.168.0.0/16",
        "198.18.0.0/15",    "224.0.0.0/3",   "2001::/32",     NULL};
    static const char *const NAT64[] = {"64:ff9b::/96", NULL};
    static const char *const SIX_TO_FOUR[] = {"2002::/16", NULL};
    static const char *const GLOBAL[] = {"2000::/3", NULL};
    if (is_in_any(address, NAT64))
        return wraps_public(address, 12);
    if (is_in_any(address, SIX_TO_FOUR))
        return wraps_public(address, 2);
    return !is_in_any(address, CLOSED) && (address_is_ipv4(address) || is_in_any(address, GLOBAL));
}

/* A last label that is a number makes a mistyped address, which a resolver might read in its own
 * way. */
bool is_host_name(const char *text)
{
    const char *dot = strrchr(text, '.');
    const char *last = dot ? dot + 1 : text;
    for (const char *at = text; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("-._", *at))
            return false;
    return isalnum((unsigned char)*text) && strlen(text) <= LONGEST_HOST && !strstr(text, "..") &&
           last[strspn(last, "0123456789")] != '\0' &&
           fnmatch("0[xX]*([[:xdigit:]])", last, FNM_EXTMATCH) != 0;
}
