#include "server/socket/lobby.h"

#include <sys/socket.h>

#include "server/workers/order.h"
#include "server/workers/wire.h"

#define ORDER_PATIENCE_US UINT64_C(10000000)
#define MOST_BUFFERED (256 * MIB)

void client_release(Client *client, ClientState next)
{
    close_fd(&client->fd);
    buffer_free(&client->order);
    client->state = next;
}

void client_turn_away(Client *client, const Error *why)
{
    wire_send_error(client->fd, why);
    client_release(client, CLIENT_GONE);
}

static void turn_away(Client *client, Reason reason, const char *message)
{
    Error why;
    error_set(&why, reason, 0, "%s", message);
    client_turn_away(client, &why);
}

size_t lobby_count(const Lobby *lobby, uid_t uid, ClientState state)
{
    size_t count = 0;
    for (const Client *client = lobby->items; client < lobby->items + lobby->count; client++)
        count += client->state && client->caller.uid == uid && (!state || client->state == state);
    return count;
}

static void close_ranks(Lobby *lobby)
{
    size_t count = 0;
    for (size_t i = 0; i < lobby->count; i++)
        if (lobby->items[i].state != CLIENT_GONE)
            lobby->items[count++] = lobby->items[i];
    lobby->count = count;
}

/* One that has yet to finish its order makes way. `uid` is NULL where anybody's may. */
static bool make_way(Lobby *lobby, const uid_t *uid)
{
    for (Client *client = lobby->items; client < lobby->items + lobby->count; client++)
        if (client->state == CLIENT_ORDERING && (!uid || client->caller.uid == *uid)) {
            turn_away(client, REASON_SIDECAR_UNAVAILABLE,
                      "the sidecar is at its limit of connections, and this one had sent no order; "
                      "try again");
            close_ranks(lobby);
            return true;
        }
    return false;
}

static Caller peer_of(int fd)
{
    struct ucred peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0
               ? (Caller){PROOF_SOCKET_PEER, peer.uid, peer.pid}
               : (Caller){PROOF_NONE};
}

void lobby_admit(Lobby *lobby, int fd)
{
    Client client = {CLIENT_ORDERING, fd, peer_of(fd), monotonic_us()};
    const uid_t *uid = &client.caller.uid;
    close_ranks(lobby);
    if (client.caller.proof == PROOF_NONE)
        turn_away(&client, REASON_SIDECAR_UNAVAILABLE,
                  "the kernel does not say who calls; connect again");
    else if (lobby_count(lobby, *uid, CLIENT_GONE) >= MOST_CLIENTS_OF_A_USER &&
             !make_way(lobby, uid))
        turn_away(&client, REASON_SIDECAR_UNAVAILABLE,
                  "this user is at the sidecar's limit of 256 connections; let some calls end");
    else if (lobby->count == MOST_CLIENTS && !make_way(lobby, NULL))
        turn_away(&client, REASON_SIDECAR_UNAVAILABLE,
                  "the sidecar is at its limit of 768 connections; try again later");
    else {
        lobby->items[lobby->count] = client;
        lobby_hear(lobby, &lobby->items[lobby->count++]);
    }
}

static void bound_memory(Lobby *lobby)
{
    size_t total = 0;
    Client *largest = lobby->items;
    for (Client *client = lobby->items; client < lobby->items + lobby->count; client++) {
        total += client->order.size;
        largest = client->order.size > largest->order.size ? client : largest;
    }
    if (total > MOST_BUFFERED)
        turn_away(largest, REASON_SIDECAR_UNAVAILABLE,
                  "the sidecar holds its limit of 256 MiB of orders, and this is the largest; try "
                  "again later");
}

void lobby_hear(Lobby *lobby, Client *client)
{
    Buffer *order = &client->order;
    size_t known = order->size;
    ssize_t got = client->state == CLIENT_ORDERING ? buffer_read(order, client->fd) : 0;
    const char *end = got > 0 ? memchr(order->data + known, '\n', (size_t)got) : NULL;
    if (end)
        buffer_cut(order, (size_t)(end - order->data));
    if (got == 0 || (got < 0 && errno != EAGAIN))
        turn_away(client, REASON_USAGE, "the order has no line end; finish it with one");
    else if (order->size > LONGEST_ORDER)
        turn_away(client, REASON_USAGE, "the order is larger than the limit of 8 MiB; send less");
    else if (end)
        client->state = CLIENT_QUEUED;
    bound_memory(lobby);
}

int lobby_tend(Lobby *lobby)
{
    uint64_t now = monotonic_us();
    int wait_ms = -1;
    for (Client *client = lobby->items; client < lobby->items + lobby->count && wait_ms < 0;
         client++) {
        if (client->state != CLIENT_ORDERING)
            continue;
        if (now - client->came_us < ORDER_PATIENCE_US)
            wait_ms = (int)((client->came_us + ORDER_PATIENCE_US - now) / 1000) + 1;
        else
            turn_away(client, REASON_USAGE,
                      "no whole order came within 10 s; send it at once, with a line end");
    }
    close_ranks(lobby);
    return wait_ms;
}
