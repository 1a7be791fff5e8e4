/* A query of the tool's resolver. */
#include <arpa/nameser.h>

#include "policy/plan/dns.h"
#include "support.h"

void fuzz(Arena *arena, Bytes input)
{
    Endpoint names[] = {{.name = "api.test", .address = IN6ADDR_LOOPBACK_INIT},
                        {.name = "*.files.test"}};
    address_parse("198.19.82.1", &names[1].address);
    Plan plan = {.connects = {names, COUNT(names)}, .own_name = "host"};
    SCOPED(buffer_free) Buffer reply = {0};
    DnsVerdict verdict;
    if (!dns_answer(arena, &plan, input, &reply, &verdict))
        return expect(!reply.size);
    expect(reply.size <= NS_PACKETSZ && memcmp(reply.data, input.data, NS_INT16SZ) == 0);
    expect(((reply.data[3] & 0xf) == ns_r_nxdomain) == (verdict.refused != NULL));
    expect(!verdict.refused || *lookup_hint(arena, &plan, verdict.refused));
}
