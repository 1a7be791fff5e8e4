/* Sends commands to the server, and passes each reply to the tool as it comes. It knows which
 * command a reply is for, and which values are messages that answer none. */
#pragma once

#include "guard/connection/records.h"
#include "guard/redis/roles.h"

/* A command that has gone to the server. */
typedef struct {
    RequestCounts *counts; /* NULL for the guard's own */
    uint64_t sent_us;
    Role role;
    SubscriptionKind subscription;
    uint32_t channels; /* that the server has yet to confirm; 0 for all that are left */
    bool is_filtered;
    bool blocks;
} Pending;

typedef struct {
    Buffer items;
    size_t first; /* in bytes */
} PendingQueue;

/* The state of the server's side, as its replies so far have shown it. */
typedef struct {
    bool speaks_resp3;
    bool is_in_multi;
    bool is_monitoring;
    int64_t subscriptions[SUBSCRIPTION_KINDS];
} ServerState;

typedef struct {
    Connection *connection;
    const RequestRules *rules; /* for the filters */
    ServerState state;
    PendingQueue sent;
    PendingQueue queued; /* since MULTI; the reply to EXEC has their replies inside it */
    bool is_in_exec;
    bool has_sent_all; /* and the tool has ended */
    bool has_stopped;
    bool was_ok; /* the last reply was +OK or +RESET */

    /* The value that is passing. Each count is of the headers that have yet to come. */
    uint64_t reply_left;
    uint64_t message_left; /* a message may come in the middle of a reply */
    uint64_t payload_left;
    bool is_in_message;
    bool is_holding; /* the reply goes to `held` */
    Buffer held;
    Buffer deferred; /* the guard's answers, until the message that is passing has ended */
} Relay;

/* Waits until more has come or gone. This and the next are false once the server's side is over. */
bool relay_wait(Relay *relay);
/* Waits for all replies. Only then is `state` that which the next command will meet. */
bool relay_settle(Relay *relay);
/* Whether to wait before the next command, since too much is under way. */
bool relay_is_full(const Relay *relay);

void relay_send(Relay *relay, Words words, Pending pending);
/* The reply to a command of the guard's own, until the next wait. Without a type on failure. */
RespValue relay_ask(Relay *relay, Words words);
/* Adds a line of the guard's own, once all has settled. `type` is + or -. */
void relay_answer(Relay *relay, char type, const char *text);
/* An error in the place of a command's reply. As with the server's, a transaction fails with it. */
void relay_reject(Relay *relay, const char *error);
void relay_free(Relay *relay);
