/* Sends a message for the tool. sendmsg hides its address behind a pointer, so it cannot be
 * continued. */
#pragma once

#include "sandbox/broker/connect.h"

/* A message as it lies in the tool's memory. */
typedef struct {
    struct iovec *pieces; /* a copy of the list, whose addresses are the tool's */
    size_t piece_count;
    uint64_t control;
    size_t control_size;
    int flags;
    uint64_t length_address; /* where sendmmsg wants the length; else 0 */
} Outgoing;

/* The answer where a control message could route the data elsewhere. */
#define ANSWER_BAD_CONTROL (-ENOKEY)

/* Takes the destination's descriptor. `jobs` is NULL where the send must not wait. Returns the
 * answer that is left to give, which is 1 for a message of sendmmsg's. */
long broker_send(Jobs *jobs, const Notification *notification, const Socket *socket,
                 Destination *destination, const Outgoing *message);
