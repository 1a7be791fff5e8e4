/* The dialer: a process beside the guard that resolves names and connects, so that the guard itself
 * can do neither. It has the plan and no secret, and goes only where a route leads. */
#pragma once

#include "policy/plan/sites.h"

enum {
    LONGEST_SITE = 256
};

typedef struct {
    uint64_t ticket;
    Protocol protocol;
    unsigned port;
    unsigned may_use_proxy;
    char host[LONGEST_SITE];
} DialRequest;

typedef enum {
    DIALLED_SERVER, /* each of the first three comes with the socket */
    DIALLED_THIS_MACHINE,
    DIALLED_PROXY,
    DIAL_FAILED,
    DIAL_REFUSED, /* the name leads only to addresses that are closed to it */
} DialOutcome;

typedef struct {
    uint64_t ticket;
    DialOutcome outcome;
    char detail[400]; /* why it has failed, or the address that was refused */
} DialReply;

static inline bool dial_has_failed(const DialReply *reply)
{
    return reply->outcome == DIAL_FAILED || reply->outcome == DIAL_REFUSED;
}

/* Returns the socket to it, or -1. It is a child of the caller's parent, and in the caller's group.
 */
int dialer_start(const Plan *plan);
