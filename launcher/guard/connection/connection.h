/* One of the tool's connections, and what all of a call's share. Each has a thread of its own, so a
 * protocol is written as steps that wait. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "guard/connection/channel.h"
#include "policy/plan/requests.h"
#include "sandbox/protocol/message.h"

static inline void unlock_mutex(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}
#define SCOPED_LOCK(mutex)                                                                         \
    SCOPED(unlock_mutex) pthread_mutex_t *held_mutex = (pthread_mutex_lock(mutex), (mutex))

typedef struct {
    const Plan *plan;
    int launcher;
    Strings logins;                      /* a source, a secret's name and its value, in turn */
    bool keeps_values;                   /* a trigger may ask for them */
    atomic_uint_fast64_t rows_changed;   /* by all connections, and not rolled back */
    atomic_uint_fast64_t schema_changes; /* so that each connection asks the catalogue again */

    pthread_mutex_t lock;                  /* over the rest, and over each exchange of messages */
    struct Records *records;               /* records.c */
    struct Authority *authority;           /* tls.c */
    const struct RedisTable *redis_tables; /* redis/lookup.c */
    LIST(uint64_t) cancel_keys;            /* of its PostgreSQL sessions */
    Arena arena;
} Guard;

typedef struct {
    Guard *guard;
    Channel tool;
    Channel server;
    size_t dropped; /* bytes for the tool, since it has stopped taking any */
    Peer peer;
    Routes routes; /* all that lead to the peer */
    pid_t pid;     /* of the process that has connected */
    const char *exe;
    Arena arena;
} Connection;

/* Takes both descriptors. */
void connection_open(Connection *connection, Guard *guard, int tool, int server, const Peer *peer);
/* Sends what is left first. */
void connection_close(Connection *connection);

/* Sends what it can, and waits until more has come or gone. It reads from one side only while the
 * other keeps up, and from the tool only with `wants_tool`. False once the server has ended, or
 * the tool is wanted and has. */
bool connection_wait(Connection *connection, bool wants_tool);

/* The secret with which the guard logs in there, or NULL. */
const char *route_password(const Guard *guard, const Route *route);
/* message_receive(), for any thread. */
bool guard_receive(Guard *guard, int socket, Message *message);
