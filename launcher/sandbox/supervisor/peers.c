#include "sandbox/supervisor/peers.h"

#include <sys/syscall.h>

#include "base/strings.h"
#include "policy/plan/sites.h"

#define TCP_LISTENING "0A"

enum {
    SHORTEST_IPV6_ADDRESS = 24, /* without a scope */
    MAX_OWN_PEERS = 4096,
    STATE_FIELD = 3,
    INODE_FIELD = 9,
    DISCARD_PORT = 9,
};

int read_destination(PendingSyscall *pending, uint64_t address, uint64_t size,
                     Destination *destination)
{
    *destination = (Destination){.size = (socklen_t)size, .file = -1};
    if (destination->size > sizeof destination->storage || destination->size < sizeof(sa_family_t))
        return -EINVAL;
    return check_read(pending, notification_read(&pending->notification, address,
                                                 &destination->storage, destination->size));
}

/* Any other family is refused, since UDP would take AF_UNSPEC for an address of its own. */
int read_ip_peer(const Socket *socket, const Destination *destination, Peer *peer)
{
    *peer = (Peer){socket->type == SOCK_STREAM ? PROTOCOL_TCP : PROTOCOL_UDP,
                   .port = ntohs(destination->ipv4.sin_port)};
    if (destination->any.sa_family == AF_INET) {
        peer->address = address_from_ipv4(destination->ipv4.sin_addr);
        return destination->size < sizeof destination->ipv4 ? -EINVAL : 0;
    }
    if (destination->any.sa_family != AF_INET6 || socket->domain != AF_INET6)
        return -EAFNOSUPPORT;
    peer->address = destination->ipv6.sin6_addr;
    return destination->size < SHORTEST_IPV6_ADDRESS ? -EINVAL : 0;
}

static bool same_address(const Address *a, const Address *b)
{
    return address_in_range(a, b, ADDRESS_BITS);
}

/* Once the tool has let a port go, anybody may have it. */
static bool is_still_bound(const OwnPeer *own)
{
    SCOPED_STREAM FILE *table = fopen(own->table, "re");
    char line[256];
    while (table && fgets(line, sizeof line, table)) {
        const char *fields[INODE_FIELD + 1] = {0};
        char *rest = NULL;
        for (size_t i = 0; i < COUNT(fields); i++)
            fields[i] = strtok_r(i ? NULL : line, " ", &rest) ?: "";
        if (strtoull(fields[INODE_FIELD], NULL, 10) == own->inode)
            return strtoul(strchrnul(fields[1], ':') + 1, NULL, 16) == own->peer.port &&
                   (own->peer.protocol == PROTOCOL_UDP ||
                    equal(fields[STATE_FIELD], TCP_LISTENING));
    }
    return false;
}

static bool leads_to(const Peer *peer, const Peer *own)
{
    if (own->protocol != peer->protocol || own->port != peer->port)
        return false;
    if (peer->protocol == PROTOCOL_UNIX)
        return equal(own->path, peer->path);
    return same_address(&own->address, &peer->address) ||
           (address_is_any(&own->address) && address_is_loopback(&peer->address) &&
            address_is_ipv4(&own->address) == address_is_ipv4(&peer->address));
}

bool is_own_peer(const Supervisor *supervisor, const Peer *peer)
{
    for_each(own, supervisor->own_peers)
        if (leads_to(peer, &own->peer) && (!own->table || is_still_bound(own)))
            return true;
    return false;
}

/* A full list forgets its oldest. */
static void keep_own_peer(Supervisor *supervisor, OwnPeer own)
{
    if (supervisor->own_peers.count < MAX_OWN_PEERS)
        list_add(supervisor->sandbox->arena, &supervisor->own_peers, own);
    supervisor->own_peers.items[supervisor->own_peers_made++ % MAX_OWN_PEERS] = own;
}

void add_own_peer(PendingSyscall *pending, const Socket *socket, const Peer *peer)
{
    static const char *const TABLES[2][2] = {{"/proc/net/tcp", "/proc/net/tcp6"},
                                             {"/proc/net/udp", "/proc/net/udp6"}};
    Supervisor *supervisor = pending->supervisor;
    OwnPeer own = {*peer};
    struct stat status;
    if (peer->protocol == PROTOCOL_UNIX) {
        if (supervisor->own_peers_made < MAX_OWN_PEERS && !is_own_peer(supervisor, peer)) {
            own.peer.path = arena_copy(supervisor->sandbox->arena, peer->path);
            keep_own_peer(supervisor, own);
        }
        return;
    }
    own.table = TABLES[peer->protocol == PROTOCOL_UDP][socket->domain == AF_INET6];
    own.inode = fstat(socket->fd, &status) == 0 ? status.st_ino : (ino_t)-1;
    keep_own_peer(supervisor, own);

    int is_ipv6_only = true;
    getsockopt(socket->fd, SOL_IPV6, IPV6_V6ONLY, &is_ipv6_only, &(socklen_t){sizeof is_ipv6_only});
    own.peer.address = address_from_ipv4((struct in_addr){INADDR_ANY});
    if (!is_ipv6_only && address_is_any(&peer->address))
        keep_own_peer(supervisor, own);
}

/* To put a name's addresses in order, a resolver connects a UDP socket to each, and sends nothing.
 */
static bool is_sorting(const PendingSyscall *pending, const Peer *peer)
{
    if (peer->protocol != PROTOCOL_UDP || pending->notification.number != SYS_connect)
        return false;
    if (peer->port == 0 || address_is_any(&peer->address))
        return true;
    bool is_usual_port = peer->port == DISCARD_PORT ||
                         (peer->port == DNS_PORT && !address_is_loopback(&peer->address));
    for_each(endpoint, pending->plan->connects) {
        if (endpoint->protocol == PROTOCOL_UNIX || !endpoint->name ||
            !same_address(&endpoint->address, &peer->address))
            continue;
        if (is_usual_port ||
            (peer->port >= endpoint->first_port && peer->port <= endpoint->last_port))
            return true;
    }
    return false;
}

int refuse_peer(PendingSyscall *pending, const Peer *peer, const DenyRule *deny_rule,
                const char *layer)
{
    Attempt attempt = {OPERATION_CONNECT, peer_text(&pending->arena, peer), .deny_rule = deny_rule,
                       .peer = peer};
    if (plan_guards(pending->plan, peer) && !deny_rule)
        attempt.advice = "this endpoint is guarded, and only a plain connect leads there; switch "
                         "TCP Fast Open off in the client";
    if (is_sorting(pending, peer)) {
        attempt.is_harmless = true;
        attempt.advice = "a resolver connects to each of a name's addresses to put them in order";
    }
    report_refusal(pending, attempt, layer);
    return -EACCES;
}

/* What a runtime only probes stays refused, as it will be under the manifest that is learnt. */
static bool is_let_through(PendingSyscall *pending, Operation operation, const Peer *peer)
{
    const Plan *plan = pending->plan;
    if (!plan->opens_network)
        return false;
    Attempt attempt = {operation, peer_text(&pending->arena, peer), "", .peer = peer};
    if (is_sorting(pending, peer) || attempt_excuse(plan, &attempt))
        return false;
    report_access(pending, attempt, "broker", 0);
    return true;
}

int judge_peer(PendingSyscall *pending, const Peer *peer, const DenyRule *deny_rule)
{
    if (plan_guards(pending->plan, peer))
        return refuse_peer(pending, peer, deny_rule, "broker");
    return admit_peer(pending, peer, deny_rule);
}

int admit_peer(PendingSyscall *pending, const Peer *peer, const DenyRule *deny_rule)
{
    const Plan *plan = pending->plan;
    const Endpoint *endpoint = deny_rule ? NULL : endpoint_for(plan->connects, peer);
    if (!endpoint)
        return !deny_rule && is_let_through(pending, OPERATION_CONNECT, peer)
                   ? 0
                   : refuse_peer(pending, peer, deny_rule, "broker");
    pending->supervisor->summary.has_acted = true;
    if (endpoint_for(plan->watched_peers, peer))
        report_access(pending, (Attempt){OPERATION_CONNECT, peer_text(&pending->arena, peer)},
                      "broker", endpoint->line);
    return pending->supervisor->must_end ? -EACCES : 0;
}

int judge_listening(PendingSyscall *pending, const Peer *peer)
{
    if (endpoint_to_listen(pending->plan, peer) || is_let_through(pending, OPERATION_LISTEN, peer))
        return 0;
    report_refusal(pending,
                   (Attempt){OPERATION_LISTEN, peer_text(&pending->arena, peer), .peer = peer},
                   "broker");
    return -EACCES;
}

static bool declares_udp(Endpoints endpoints)
{
    for_each(endpoint, endpoints)
        if (endpoint->protocol == PROTOCOL_UDP)
            return true;
    return false;
}

bool plan_declares_udp(const Plan *plan)
{
    return declares_udp(plan->connects) || declares_udp(plan->listens);
}
