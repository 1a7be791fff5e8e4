#include "policy/plan/dns.h"

#include <arpa/nameser.h>
#include <resolv.h>

#include "policy/plan/sites.h"

enum {
    SECONDS_TO_LIVE = 60,
    LONGEST_RECORD = 2 + NS_RRFIXEDSZ + NS_IN6ADDRSZ,
};

typedef LIST(Address) Addresses;

static void add_addresses(Arena *arena, Endpoints endpoints, const char *name, bool of_wildcards,
                          Addresses *all)
{
    for_each(endpoint, endpoints) {
        bool is_new =
            endpoint_is_wildcard(endpoint) == of_wildcards && endpoint_has_name(endpoint, name);
        for_each(known, *all)
            is_new &= !address_in_range(known, &endpoint->address, ADDRESS_BITS);
        if (is_new)
            list_add(arena, all, endpoint->address);
    }
}

static Addresses addresses_of(Arena *arena, const Plan *plan, const char *name)
{
    Addresses all = {0};
    add_addresses(arena, plan->connects, name, false, &all);
    add_addresses(arena, plan->listens, name, false, &all);
    if (!all.count)
        add_addresses(arena, plan->connects, name, true, &all);
    if (!all.count && (equal(name, "localhost") || equal(name, plan->own_name ?: "localhost")))
        list_add(arena, &all, address_from_ipv4((struct in_addr){htonl(INADDR_LOOPBACK)}));
    return all;
}

/* A client asks for a service's settings under such a name as _grpc_config.api.example.com. */
static const char *without_service(const char *name)
{
    while (*name == '_' && strchr(name, '.'))
        name = strchr(name, '.') + 1;
    return name;
}

static uint16_t add_records(Buffer *reply, Addresses addresses, unsigned type)
{
    uint16_t count = 0;
    for_each(address, addresses) {
        uint8_t size = type == ns_t_a ? NS_INADDRSZ : NS_IN6ADDRSZ;
        if (type != (address_is_ipv4(address) ? ns_t_a : ns_t_aaaa) ||
            reply->size + LONGEST_RECORD > NS_PACKETSZ)
            continue;
        const uint8_t head[] = {NS_CMPRSFLGS,
                                NS_HFIXEDSZ, /* the name of the question */
                                0,
                                (uint8_t)type,
                                0,
                                ns_c_in,
                                0,
                                0,
                                0,
                                SECONDS_TO_LIVE,
                                0,
                                size};
        buffer_add(reply, head, sizeof head);
        buffer_add(reply, address->s6_addr + NS_IN6ADDRSZ - size, size);
        count++;
    }
    return count;
}

bool dns_answer(Arena *arena, const Plan *plan, Bytes query, Buffer *reply, DnsVerdict *verdict)
{
    const uint8_t *start = (const uint8_t *)query.data;
    char spelled[NS_MAXDNAME];
    HEADER head;
    if (query.size <= NS_HFIXEDSZ)
        return false;
    memcpy(&head, start, sizeof head);
    int length = dn_expand(start, start + query.size, start + NS_HFIXEDSZ, spelled, sizeof spelled);
    size_t size = NS_HFIXEDSZ + (size_t)length + NS_QFIXEDSZ;
    if (head.qr || head.opcode != ns_o_query || ntohs(head.qdcount) != 1 || length < 0 ||
        size > query.size)
        return false;
    unsigned type = (unsigned)start[size - NS_QFIXEDSZ] << 8 | start[size - NS_QFIXEDSZ + 1];
    const char *name = in_lower_case(arena, spelled);
    Addresses addresses = addresses_of(arena, plan, name);
    bool is_known = addresses.count || (type != ns_t_a && type != ns_t_aaaa &&
                                        addresses_of(arena, plan, without_service(name)).count);
    buffer_add(reply, start, size);
    head = (HEADER){head.id,
                    .qr = true,
                    .aa = true,
                    .rd = head.rd,
                    .ra = true,
                    .qdcount = htons(1),
                    .rcode = is_known ? ns_r_noerror : ns_r_nxdomain,
                    .ancount = htons(add_records(reply, addresses, type))};
    memcpy(reply->data, &head, sizeof head);
    *verdict = (DnsVerdict){is_known ? NULL : arena_copy(arena, *spelled ? spelled : ".")};
    if (type == ns_t_ptr && (ends_with(name, ".in-addr.arpa") || ends_with(name, ".ip6.arpa")))
        verdict->excuse = "programs ask for the name of an address, and go on without one";
    return true;
}

const char *lookup_hint(Arena *arena, const Plan *plan, const char *name)
{
    if (strings_contain(plan->unresolved_names, name))
        return arena_format(arena,
                            "the declared name %s did not resolve when the call began; check its "
                            "spelling and the host's DNS",
                            name);
    return arena_format(arena,
                        "it looked up a name that is not declared: %s%sadd \"https://%s\", or the "
                        "name with another scheme or port, to the endpoints of one of its sources",
                        plan->withheld_endpoints ?: "",
                        plan->withheld_endpoints ? "; if this is none of its endpoints, " : "",
                        name);
}
