/* One of the tool's connections, and what all of a call's share. Each has a thread of its own, so a
 * protocol is written as steps that wait. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/text.h"
#include "guard/connection/channel.h"
#include "policy/plan/requests.h"
#include "sandbox/protocol/message.h"

static inline void unlock_mutex(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}
#define SCOPED_LOCK(mutex)                                                                         \
    SCOPED(unlock_mutex) pthread_mutex_t *held_mutex = (pthread_mutex_lock(mutex), (mutex))

/* What a request upstream says of its call. */
typedef struct {
    ReachId id;
    char traceparent[64]; /* the caller's, or empty */
} Trace;

typedef struct {
    const Plan *plan;
    int launcher;
    Strings logins;                      /* a source, a secret's name and its value, in turn */
    const char *proxy_login;             /* USER:PASSWORD, or NULL */
    bool keeps_values;                   /* a trigger may ask for them */
    atomic_uint_fast64_t rows_changed;   /* by all connections, and not rolled back */
    atomic_uint_fast64_t schema_changes; /* so that each connection asks the catalogue again */
    atomic_uint turn;                    /* one for each call that a server's process takes */
    atomic_size_t held_bytes;            /* of the bodies that wait to be judged */
    atomic_size_t uploads;               /* unread.c: streams of the tool's that have yet to end */
    atomic_uint_fast64_t uploaded_us;    /* when one last moved */
    struct Dialer *dialer;               /* dialer/link.c */

    pthread_mutex_t lock; /* over the rest, and over each exchange of messages */
    Trace trace;
    struct Records *records;               /* records.c */
    struct Authority *authority;           /* authority.c */
    struct ssl_ctx_st *tls;                /* tls.c */
    LIST(Bytes) system_authorities;        /* certificates.c */
    json_t *repositories;                  /* http/judge.c */
    const struct RedisTable *redis_tables; /* redis/lookup.c */
    LIST(uint64_t) cancel_keys;            /* of its PostgreSQL sessions */
    Arena arena;
} Guard;

typedef struct {
    Guard *guard;
    Channel tool;
    Channel server; /* its descriptor is -1 until the guard has dialled, where that is left to it */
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

/* Waits until a side that it reads has sent more, or one has taken some of what waits for it. False
 * once the time is up, which -1 never is. */
bool connection_poll(Connection *connection, bool reads_tool, bool reads_server, int timeout_ms);
/* Whether little enough waits to go there. */
bool channel_keeps_up(const Channel *channel);
/* Sends what it can, and waits until more has come or gone. It reads from one side only while the
 * other keeps up, and from the tool only with `wants_tool`. False once the server has ended, or
 * the tool is wanted and has. */
bool connection_wait(Connection *connection, bool wants_tool);
/* Gives a tool that still sends the time to read why its connection ends. To close a socket with
 * bytes unread would take that back. */
void connection_linger(Connection *connection);

/* With the lock, or before any thread. `traceparent` may be NULL. */
void guard_set_trace(Guard *guard, const char *id, const char *traceparent);
Trace guard_trace(Guard *guard);
/* The value of one of a source's secrets, or NULL. */
const char *guard_secret(const Guard *guard, const char *source, const char *name);
/* The secret with which the guard logs in there, or NULL. */
const char *route_password(const Guard *guard, const Route *route);
/* message_receive(), for any thread. */
bool guard_receive(Guard *guard, int socket, Message *message);
