/* Puts the guard between one of the tool's sockets and a server. The broker connects the tool's own
 * socket to one of its own on loopback, and hands that over; for a database with a connection to
 * the server. So the guard listens on no address, and needs no leave to connect. */
#pragma once

#include "sandbox/broker/connect.h"

typedef struct {
    int guard;
    Peer peer;
    pid_t pid; /* of the process that connects */
    const char *exe;
    bool is_dialled; /* by the guard's dialer, once the tool has named the server */
    bool has_next;   /* its name has another address after this one */
} Handover;

/* Takes the descriptors of both. Returns the answer that is left to give. */
long broker_splice(Jobs *jobs, const Notification *notification, Socket *socket,
                   Destination *destination, Handover handover);
