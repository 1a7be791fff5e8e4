#include "server/socket/clients.h"

#include <sys/socket.h>

#include "server/protocol/client_request.h"
#include "server/protocol/wire.h"

#define REQUEST_TIMEOUT_US UINT64_C(10000000)
#define MOST_BUFFERED (256 * MIB)

void client_release(Client *client, ClientState next)
{
    close_fd(&client->fd);
    buffer_free(&client->line);
    client->state = next;
}

void client_reject(Client *client, const Error *why)
{
    wire_send_error(client->fd, why);
    client_release(client, CLIENT_GONE);
}

static void reject(Client *client, Reason reason, const char *message)
{
    Error why;
    error_set(&why, reason, 0, "%s", message);
    client_reject(client, &why);
}

size_t clients_count(const Clients *clients, uid_t uid, ClientState state)
{
    size_t count = 0;
    for (const Client *client = clients->items; client < clients->items + clients->count; client++)
        count += client->state && client->caller.uid == uid && (!state || client->state == state);
    return count;
}

static void compact(Clients *clients)
{
    size_t count = 0;
    for (size_t i = 0; i < clients->count; i++)
        if (clients->items[i].state != CLIENT_GONE)
            clients->items[count++] = clients->items[i];
    clients->count = count;
}

/* One that has yet to finish its request makes way. `uid` is NULL where anybody's may. */
static bool evict_sender(Clients *clients, const uid_t *uid)
{
    for (Client *client = clients->items; client < clients->items + clients->count; client++)
        if (client->state == CLIENT_SENDING && (!uid || client->caller.uid == *uid)) {
            reject(client, REASON_SIDECAR_UNAVAILABLE,
                   "the sidecar is at its limit of connections, and this one had sent no request; "
                   "try again");
            compact(clients);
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

void clients_add(Clients *clients, int fd)
{
    Client client = {CLIENT_SENDING, fd, peer_of(fd), monotonic_us()};
    const uid_t *uid = &client.caller.uid;
    compact(clients);
    if (client.caller.proof == PROOF_NONE)
        reject(&client, REASON_SIDECAR_UNAVAILABLE,
               "the kernel does not say who calls; connect again");
    else if (clients_count(clients, *uid, CLIENT_GONE) >= MOST_CLIENTS_OF_A_USER &&
             !evict_sender(clients, uid))
        reject(&client, REASON_SIDECAR_UNAVAILABLE,
               "this user is at the sidecar's limit of 256 connections; let some calls end");
    else if (clients->count == MOST_CLIENTS && !evict_sender(clients, NULL))
        reject(&client, REASON_SIDECAR_UNAVAILABLE,
               "the sidecar is at its limit of 768 connections; try again later");
    else {
        clients->items[clients->count] = client;
        clients_read(clients, &clients->items[clients->count++]);
    }
}

static void bound_memory(Clients *clients)
{
    size_t total = 0;
    Client *largest = clients->items;
    for (Client *client = clients->items; client < clients->items + clients->count; client++) {
        total += client->line.size;
        largest = client->line.size > largest->line.size ? client : largest;
    }
    if (total > MOST_BUFFERED)
        reject(largest, REASON_SIDECAR_UNAVAILABLE,
               "the sidecar holds its limit of 256 MiB of requests, and this is the largest; try "
               "again later");
}

void clients_read(Clients *clients, Client *client)
{
    Buffer *line = &client->line;
    size_t known = line->size;
    ssize_t got = client->state == CLIENT_SENDING ? buffer_read(line, client->fd) : 0;
    const char *end = got > 0 ? memchr(line->data + known, '\n', (size_t)got) : NULL;
    if (end)
        buffer_cut(line, (size_t)(end - line->data));
    if (got == 0 || (got < 0 && errno != EAGAIN))
        reject(client, REASON_USAGE, "the request has no line end; finish it with one");
    else if (line->size > LONGEST_REQUEST)
        reject(client, REASON_USAGE, "the request is larger than the limit of 8 MiB; send less");
    else if (end)
        client->state = CLIENT_QUEUED;
    bound_memory(clients);
}

int clients_expire(Clients *clients)
{
    uint64_t now = monotonic_us();
    int wait_ms = -1;
    for (Client *client = clients->items; client < clients->items + clients->count && wait_ms < 0;
         client++) {
        if (client->state != CLIENT_SENDING)
            continue;
        if (now - client->connected_us < REQUEST_TIMEOUT_US)
            wait_ms = (int)((client->connected_us + REQUEST_TIMEOUT_US - now) / 1000) + 1;
        else
            reject(client, REASON_USAGE,
                   "no whole request came within 10 s; send it at once, with a line end");
    }
    compact(clients);
    return wait_ms;
}
