/* Connects and binds the tool's sockets, to the copy of the address that was judged. */
#pragma once

#include <netinet/in.h>
#include <sys/un.h>

#include "sandbox/broker/jobs.h"
#include "sandbox/broker/sockets.h"
#include "sandbox/setup/sandbox.h"

typedef struct {
    union {
        struct sockaddr any;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
        struct sockaddr_un local;
        struct sockaddr_storage storage;
    };
    socklen_t size;
    int file; /* the socket's file, which the address names by this descriptor; or -1 */
} Destination;

void destination_close(Destination *destination);

/* Takes the descriptors of both. Returns the answer that is left to give. */
long broker_connect(Jobs *jobs, const Notification *notification, Socket *socket,
                    Destination *destination);

/* Binds to a path as the tool would see it from `start`, so that the socket's name is the one that
 * the tool gave. Whatever the path has come to mean, the file is made beneath `folder`. */
long broker_bind_path(const Sandbox *sandbox, const Notification *notification,
                      const Socket *socket, const Destination *name, int start, int folder);
