/* The hooks for IPv4, IPv6 and netlink. They see the kernel's copy of an address, which no second
 * thread can change. seccomp has already refused every other family but Unix. */
#pragma once

#include "bpf/local.h"

enum {
    SOL_IP = 0,
    IP_RETOPTS = 7,
    SOL_IPV6 = 41,
    IPV6_2292RTHDR = 5,
    IPV6_FLOWINFO = 11,
    IPV6_RTHDR = 57,
    SHORTEST_IPV4_NAME = 16,
    SHORTEST_IPV6_NAME = 24,
    LOOPBACK_NET = 127,
};

/* The start of any family's address. */
typedef struct {
    __u16 family;
    __u16 port;
    __u32 ipv4;    /* for netlink, the receiver */
    __u32 ipv6[4]; /* for netlink, first the groups */
} Name;

typedef struct {
    __u64 length;
    __s32 level;
    __s32 type;
} Control;

static __always_inline bool is_ipv4(const __u32 *address)
{
    return !address[0] && !address[1] && address[2] == bpf_htonl(0xffff);
}

static __always_inline bool is_any(const __u32 *address)
{
    return !address[3] && (is_ipv4(address) || !(address[0] | address[1] | address[2]));
}

static __always_inline bool is_loopback(const __u32 *address)
{
    return is_ipv4(address) ? bpf_ntohl(address[3]) >> 24 == LOOPBACK_NET
                            : !(address[0] | address[1] | address[2]) && address[3] == bpf_htonl(1);
}

static __always_inline void set_peer(IpPeer *peer, struct sock *sock, const Name *name)
{
    *peer = (IpPeer){{0, 0, bpf_htonl(0xffff), name->ipv4}, bpf_ntohs(name->port)};
    if (name->family == AF_INET6)
        __builtin_memcpy(peer->address, name->ipv6, sizeof peer->address);
    peer->kinds = (READ(sock, sk_type) == SOCK_STREAM ? RANGE_TCP : RANGE_UDP) |
                  (is_ipv4(peer->address) ? RANGE_IPV4 : RANGE_IPV6);
}

/* Any other family is refused, since UDP would take AF_UNSPEC for an address of its own. */
static __noinline long read_peer(HookContext *it, struct sock *sock, const void *given, int size)
{
    Name name;
    bpf_probe_read_kernel(&name, sizeof name, given);
    if (name.family != AF_INET &&
        (name.family != AF_INET6 || READ(sock, __sk_common.skc_family) != AF_INET6))
        return -EAFNOSUPPORT;
    if (size < (name.family == AF_INET ? SHORTEST_IPV4_NAME : SHORTEST_IPV6_NAME))
        return -EINVAL;
    set_peer(&it->buffers->peer, sock, &name);
    match_peer(&it->slot->policy, &it->buffers->peer);
    return 0;
}

static __always_inline Name bound_name(struct sock *sock)
{
    Name name = {READ(sock, __sk_common.skc_family), bpf_htons(READ(sock, __sk_common.skc_num)),
                 READ(sock, __sk_common.skc_rcv_saddr)};
    bpf_core_read(name.ipv6, sizeof name.ipv6, &sock->__sk_common.skc_v6_rcv_saddr);
    return name;
}

static __always_inline long report_peer(HookContext *it, ReportKind kind, Cause cause)
{
    Buffers *buffers = it->buffers;
    __builtin_memcpy(buffers->report.address, buffers->peer.address,
                     sizeof buffers->report.address);
    buffers->report.number = buffers->peer.port;
    buffers->report.is_udp = (buffers->peer.kinds & RANGE_UDP) != 0;
    return report(it, kind, cause);
}

/* Each takes the first free place, so none lies beyond these. */
static __always_inline __u32 server_places(const Slot *slot)
{
    __u64 made = slot->servers_made;
    return made < MAX_SERVERS ? made : MAX_SERVERS;
}

/* Asks the socket itself, since anybody may have a port once the tool has let it go. */
static long try_server(__u32 index, HookContext *it)
{
    const IpPeer *peer = &it->buffers->peer;
    IpPeer *own = &it->buffers->own;
    struct sock *sock = (struct sock *)it->slot->servers[index % MAX_SERVERS];
    if (!sock)
        return LOOP_ON;
    Name name = bound_name(sock);
    set_peer(own, sock, &name);
    if (own->port != peer->port || ((own->kinds ^ peer->kinds) & RANGE_TCP) ||
        ((own->kinds & RANGE_TCP) && READ(sock, __sk_common.skc_state) != TCP_LISTEN))
        return LOOP_ON;
    __u32 difference = 0;
    for (int i = 0; i < 4; i++)
        difference |= own->address[i] ^ peer->address[i];
    bool takes_family = own->kinds == peer->kinds ||
                        ((own->kinds & RANGE_IPV6) &&
                         !BPF_CORE_READ_BITFIELD_PROBED(&sock->__sk_common, skc_ipv6only));
    if (difference && !(is_any(own->address) && is_loopback(peer->address) && takes_family))
        return LOOP_ON;
    match_peer(&it->slot->policy, own);
    it->buffers->found = own->port && (own->uses & MARK_LISTEN);
    return it->buffers->found ? LOOP_DONE : LOOP_ON;
}

static __always_inline long judge_netlink(HookContext *it, const void *given)
{
    Name name;
    bpf_probe_read_kernel(&name, sizeof name, given);
    if (!name.ipv4 && !name.ipv6[0])
        return 0;
    report(it, REPORT_SYSCALL, CAUSE_NETLINK);
    return -EPERM;
}

static __noinline long judge_destination(HookContext *it, struct sock *sock, const void *given,
                                         int size)
{
    Buffers *buffers = it->buffers;
    if (READ(sock, __sk_common.skc_family) == AF_NETLINK)
        return judge_netlink(it, given);
    long fault = read_peer(it, sock, given, size);
    if (fault)
        return fault;
    if ((buffers->peer.uses & (MARK_CONNECT | MARK_GUARDED)) == MARK_CONNECT) {
        it->slot->has_acted = true;
        return buffers->peer.uses & MARK_WATCHED_PEER ? report_peer(it, REPORT_CONNECT, CAUSE_NONE)
                                                      : 0;
    }
    buffers->found = false;
    bpf_loop(server_places(it->slot), try_server, it, 0);
    return buffers->found ? 0 : report_peer(it, REPORT_CONNECT, CAUSE_PLAN);
}

/* A network file system may use its own socket in the tool's name. */
static __always_inline bool is_judged_here(struct sock *sock)
{
    return READ(sock, __sk_common.skc_family) != AF_UNIX &&
           !BPF_CORE_READ_BITFIELD_PROBED(sock, sk_kern_sock);
}

static __always_inline long judge_connect(HookContext *it, struct sock *sock, const void *given,
                                          int size)
{
    __u16 family = AF_INET;
    bpf_probe_read_kernel(&family, sizeof family, given);
    /* AF_UNSPEC undoes a connection. */
    return family != AF_UNSPEC && is_judged_here(sock) ? judge_destination(it, sock, given, size)
                                                       : 0;
}

typedef struct {
    Buffers *buffers;
    const char *controls;
    __u64 size;
} Controls;

/* Leaves in `found` whether one of them could route the data by way of another address. */
static long try_control(__u32 round, Controls *all)
{
    (void)round;
    Buffers *buffers = all->buffers;
    Control control;
    if (buffers->control_at + sizeof control > all->size) {
        buffers->found = false;
        return LOOP_DONE;
    }
    bpf_probe_read_kernel(&control, sizeof control, all->controls + buffers->control_at);
    if (control.length < sizeof control || control.length > all->size ||
        (control.level == SOL_IP && control.type == IP_RETOPTS) ||
        (control.level == SOL_IPV6 &&
         (control.type == IPV6_RTHDR || control.type == IPV6_2292RTHDR ||
          control.type == IPV6_FLOWINFO)))
        return LOOP_DONE;
    buffers->control_at += (control.length + 7) & ~7ULL;
    return LOOP_ON;
}

static __always_inline long judge_send(HookContext *it, struct sock *sock, struct msghdr *message)
{
    Controls all = {it->buffers, READ(message, msg_control), READ(message, msg_controllen)};
    const void *given = READ(message, msg_name);
    int size = READ(message, msg_namelen);
    if ((!given && !all.size) || !is_judged_here(sock))
        return 0;
    it->buffers->control_at = 0;
    it->buffers->found = true;
    bpf_loop(LONGEST_LOOP, try_control, &all, 0);
    if (it->buffers->found)
        return report(it, REPORT_SYSCALL, CAUSE_ROUTING);
    bool ignores_name = READ(sock, sk_type) == SOCK_STREAM &&
                        !(READ(message, msg_flags) & MSG_FASTOPEN) &&
                        READ(sock, __sk_common.skc_state) == TCP_ESTABLISHED;
    return given && size && !ignores_name ? judge_destination(it, sock, given, size) : 0;
}

typedef struct {
    Slot *slot;
    __u64 from;
    __u64 to;
} Swap;

static long swap_server(__u32 index, Swap *swap)
{
    __u64 *server = &swap->slot->servers[index % MAX_SERVERS];
    if (__sync_val_compare_and_swap(server, swap->from, swap->to) != swap->from)
        return LOOP_ON;
    return swap->to ? LOOP_DONE : LOOP_ON;
}

static __always_inline void forget_server(Slot *slot, struct sock *sock)
{
    bpf_loop(server_places(slot), swap_server, &(Swap){slot, (__u64)sock, 0}, 0);
}

/* So that the call's own processes may connect to it. A socket that the call did not make would
 * never be forgotten. */
static __always_inline void note_server(Slot *slot, struct sock *sock)
{
    forget_server(slot, sock);
    if (cgroup_of_socket(sock) != slot->cgroup)
        return;
    __sync_fetch_and_add(&slot->servers_made, 1);
    bpf_loop(MAX_SERVERS, swap_server, &(Swap){slot, 0, (__u64)sock}, 0);
}

static __always_inline bool is_ip(struct sock *sock)
{
    __u16 family = READ(sock, __sk_common.skc_family);
    return family == AF_INET || family == AF_INET6;
}

static __always_inline long judge_bind(HookContext *it, struct sock *sock, const void *given,
                                       int size)
{
    const IpPeer *peer = &it->buffers->peer;
    if (READ(sock, __sk_common.skc_family) == AF_UNIX)
        return note_bound(it, given, size);
    long fault = is_ip(sock) ? read_peer(it, sock, given, size) : 0;
    if (fault || !is_ip(sock))
        return fault;
    /* A port of the kernel's choosing is how a client picks its own address. */
    if (peer->port && !(peer->uses & MARK_LISTEN))
        return report_peer(it, REPORT_LISTEN, CAUSE_PLAN);
    if (peer->uses & MARK_LISTEN)
        it->slot->has_acted = true;
    if (peer->kinds & RANGE_UDP)
        note_server(it->slot, sock);
    return 0;
}

/* What bind has not fixed, a second thread could still have the kernel choose anew. */
static __always_inline long judge_listen(HookContext *it, struct sock *sock)
{
    if (!is_ip(sock) || READ(sock, sk_type) != SOCK_STREAM)
        return 0;
    __u32 locks = BPF_CORE_READ_BITFIELD_PROBED(sock, sk_userlocks);
    Name name = bound_name(sock);
    if (!(locks & SOCK_BINDADDR_LOCK))
        name = (Name){name.family, name.port};
    if (!(locks & SOCK_BINDPORT_LOCK))
        name.port = 0;
    set_peer(&it->buffers->peer, sock, &name);
    match_peer(&it->slot->policy, &it->buffers->peer);
    if (!(it->buffers->peer.uses & MARK_LISTEN))
        return report_peer(it, REPORT_LISTEN, CAUSE_PLAN);
    it->slot->has_acted = true;
    note_server(it->slot, sock);
    return 0;
}

SEC("lsm/socket_connect")
int BPF_PROG(on_connect, struct socket *socket, const void *name, int size)
{
    return FOR_CALL(judge_connect(it, READ(socket, sk), name, size));
}

SEC("lsm/socket_sendmsg")
int BPF_PROG(on_send, struct socket *socket, struct msghdr *message)
{
    return FOR_CALL(judge_send(it, READ(socket, sk), message));
}

SEC("lsm/socket_bind")
int BPF_PROG(on_bind, struct socket *socket, const void *name, int size)
{
    return FOR_CALL(judge_bind(it, READ(socket, sk), name, size));
}

SEC("lsm/socket_listen")
int BPF_PROG(on_listen, struct socket *socket)
{
    return FOR_CALL(judge_listen(it, READ(socket, sk)));
}

/* It needs no buffers, and so cannot fail to run. */
SEC("lsm/sk_free_security")
int BPF_PROG(on_socket_end, struct sock *sock)
{
    Slot *slot = slot_in(cgroup_of_socket(sock));
    if (slot)
        forget_server(slot, sock);
    return 0;
}
