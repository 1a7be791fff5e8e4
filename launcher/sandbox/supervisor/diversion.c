#include "sandbox/supervisor/diversion.h"

#include <sys/param.h>

#include "base/process.h"
#include "base/strings.h"
#include "policy/plan/sites.h"
#include "sandbox/broker/splice.h"
#include "sandbox/supervisor/destinations.h"
#include "sandbox/supervisor/peers.h"

enum {
    MOST_DIVERTED = 1024
};

static Diverted *diverted_at(const Supervisor *supervisor, ino_t inode)
{
    for_each(diverted, supervisor->diverted)
        if (diverted->inode == inode)
            return diverted;
    return NULL;
}

/* A full list forgets its oldest. */
static void remember(Supervisor *supervisor, ino_t inode, const Destination *asked)
{
    Diverted diverted = {inode, asked->size, asked->storage};
    if (asked->any.sa_family != AF_UNIX)
        diverted.size = asked->any.sa_family == AF_INET ? sizeof asked->ipv4 : sizeof asked->ipv6;
    if (supervisor->diverted.count < MOST_DIVERTED)
        list_add(supervisor->sandbox->arena, &supervisor->diverted, diverted);
    supervisor->diverted.items[supervisor->diversions_made++ % MOST_DIVERTED] = diverted;
}

/* While it learns, Reach has the guard look at every stream to find out what is spoken there. */
static bool goes_to_guard(const PendingSyscall *pending, const Peer *peer)
{
    return plan_guards(pending->plan, peer) ||
           (pending->plan->opens_network && !is_own_peer(pending->supervisor, peer) &&
            (peer->protocol == PROTOCOL_TCP || *peer->path == '/'));
}

static bool is_dialled(const Plan *plan, const Peer *peer)
{
    bool is_any = false;
    for_each(route, plan->routes) {
        if (!route_leads_to(route, peer))
            continue;
        if (service_is_database(&route->endpoint.service))
            return false;
        is_any |= endpoint_is_dialled(&route->endpoint);
    }
    return is_any;
}

static bool has_next_address(const Plan *plan, const Peer *peer)
{
    const Route *last = NULL;
    for_each(route, plan->routes)
        if (route_leads_to(route, peer))
            last = route;
    const Route *next = last ? last + 1 : NULL;
    return next && next < plan->routes.items + plan->routes.count &&
           equal(next->endpoint.text, last->endpoint.text);
}

bool divert_connect(PendingSyscall *pending, long *answer)
{
    Supervisor *supervisor = pending->supervisor;
    const Notification *notification = &pending->notification;
    SCOPED(socket_close) Socket socket = {.fd = -1};
    SCOPED(destination_close) Destination destination = NO_DESTINATION;
    struct stat status;
    Peer peer;
    if (supervisor->sandbox->guard < 0 ||
        sockets_find(&supervisor->sockets, notification, notification_int(notification, 'h'),
                     &socket) ||
        fstat(socket.fd, &status) < 0 ||
        read_destination(pending, notification_value(notification, 'v'),
                         notification_value(notification, 'w'), &destination))
        return false;
    const Destination asked = destination;
    if (getpeername(socket.fd, &(struct sockaddr){0}, &(socklen_t){0}) < 0) {
        Diverted *earlier = diverted_at(supervisor, status.st_ino);
        if (earlier)
            earlier->inode = 0;
    }
    if (!find_stream_peer(pending, &socket, &destination, &peer) || !goes_to_guard(pending, &peer))
        return false;
    if ((*answer = admit_peer(pending, &peer, NULL)))
        return true;
    if (!diverted_at(supervisor, status.st_ino))
        remember(supervisor, status.st_ino, &asked);
    sockets_note_connecting(&supervisor->sockets, &socket);
    ProcessStatus process;
    pid_t pid = process_status(notification->thread, &process) ? process.process : 0;
    *answer = broker_splice(&supervisor->jobs, notification, &socket, &destination,
                            (Handover){supervisor->sandbox->guard_socket, peer, pid,
                                       exe_of(pending), is_dialled(pending->plan, &peer),
                                       has_next_address(pending->plan, &peer)});
    return true;
}

long handle_peer_name(PendingSyscall *pending)
{
    const Notification *notification = &pending->notification;
    const uint64_t *arguments = notification->arguments;
    struct stat status;
    const Diverted *diverted =
        stat(proc_path(notification->thread, "fd/%d", (int)arguments[0]).text, &status) == 0 &&
                S_ISSOCK(status.st_mode)
            ? diverted_at(pending->supervisor, status.st_ino)
            : NULL;
    SCOPED(socket_close) Socket socket = {.fd = -1};
    if (diverted)
        sockets_find(&pending->supervisor->sockets, notification, (int)arguments[0], &socket);
    int room;
    if (!diverted ||
        (socket.fd >= 0 && getpeername(socket.fd, &(struct sockaddr){0}, &(socklen_t){0}) < 0) ||
        notification_read(notification, arguments[2], &room, sizeof room) || room < 0)
        return ANSWER_CONTINUE;
    return notification_write(notification, arguments[1], &diverted->address,
                              MIN((socklen_t)room, diverted->size))
               ?: notification_write(notification, arguments[2], &diverted->size,
                                     sizeof diverted->size);
}
