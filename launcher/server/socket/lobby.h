/* The sidecar's clients, from their connection to the end of their worker. Each limit falls on
 * whoever is the cause of it. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "policy/gates/caller.h"

enum {
    MOST_CLIENTS = 768, /* which the usual limit on descriptors allows */
    MOST_CLIENTS_OF_A_USER = 256,
};

typedef enum {
    CLIENT_GONE,
    CLIENT_ORDERING,
    CLIENT_QUEUED,
    CLIENT_SERVED, /* its worker has the connection */
} ClientState;

typedef struct {
    ClientState state;
    int fd;
    Caller caller;
    uint64_t came_us;
    Buffer order;
    pid_t worker;
} Client;

/* Oldest first. */
typedef struct {
    Client items[MOST_CLIENTS];
    size_t count;
} Lobby;

/* Takes the connection. It may move the clients, as lobby_tend() may. */
void lobby_admit(Lobby *lobby, int fd);
/* Reads what a client has sent, or learns that it has gone. */
void lobby_hear(Lobby *lobby, Client *client);
/* Turns away those that are too slow. Returns the milliseconds until the next is, or -1. */
int lobby_tend(Lobby *lobby);
/* Those of that user in that state; CLIENT_GONE stands for any other. */
size_t lobby_count(const Lobby *lobby, uid_t uid, ClientState state);

/* Lets go of the connection and the order. */
void client_release(Client *client, ClientState next);
void client_turn_away(Client *client, const Error *why);
