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
    CLIENT_SENDING,
    CLIENT_QUEUED,
    CLIENT_SERVED, /* its worker has the connection */
} ClientState;

typedef struct {
    ClientState state;
    int fd;
    Caller caller;
    uint64_t connected_us;
    Buffer line;
    pid_t worker;
} Client;

/* Oldest first. */
typedef struct {
    Client items[MOST_CLIENTS];
    size_t count;
} Clients;

/* Takes the connection. It may move the clients, as clients_expire() may. */
void clients_add(Clients *clients, int fd);
/* Reads what a client has sent, or learns that it has gone. */
void clients_read(Clients *clients, Client *client);
/* Turns away those that are too slow. Returns the milliseconds until the next is, or -1. */
int clients_expire(Clients *clients);
/* Those of that user in that state; CLIENT_GONE stands for any other. */
size_t clients_count(const Clients *clients, uid_t uid, ClientState state);

/* Lets go of the connection and the request. */
void client_release(Client *client, ClientState next);
void client_reject(Client *client, const Error *why);
