/* Judges the address of a connect, a send or a bind, on a copy that the broker then uses. */
#pragma once

#include "sandbox/broker/connect.h"
#include "sandbox/supervisor/handlers.h"

#define NO_DESTINATION ((Destination){.file = -1})

/* Each returns 0 or the answer. */
int read_destination(PendingSyscall *pending, uint64_t address, uint64_t size,
                     Destination *destination);
/* May rewrite a Unix address, to the very socket that was judged. */
int judge_destination(PendingSyscall *pending, const Socket *socket, Destination *destination);
int read_ip_peer(const Socket *socket, const Destination *destination, Peer *peer);
int judge_listening(PendingSyscall *pending, const Peer *peer);

int refuse_peer(PendingSyscall *pending, const Peer *peer, const DenyRule *deny_rule,
                const char *layer);

/* network.c */
bool plan_declares_udp(const Plan *plan);
/* sends.c: for a send that cannot be made safe without pidfd_getfd. */
long refuse_muted(PendingSyscall *pending);

/* Notes that the call listens there, so that its own processes may connect. */
void add_own_peer(PendingSyscall *pending, const Socket *socket, const Peer *peer);

/* local.c: the same for Unix sockets. */
int judge_local_destination(PendingSyscall *pending, Destination *destination);
long bind_local(PendingSyscall *pending, const Socket *socket, Destination *name);

/* For local.c. */
bool is_own_peer(const Supervisor *supervisor, const Peer *peer);
int judge_peer(PendingSyscall *pending, const Peer *peer, const DenyRule *deny_rule);
