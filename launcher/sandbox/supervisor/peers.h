/* Judges the address of a connect, a send or a bind, on a copy that the broker then uses. */
#pragma once

#include "sandbox/broker/connect.h"
#include "sandbox/supervisor/handlers.h"

#define NO_DESTINATION ((Destination){.file = -1})

/* Each returns 0 or the answer. */
int read_destination(PendingSyscall *pending, uint64_t address, uint64_t size,
                     Destination *destination);
int read_ip_peer(const Socket *socket, const Destination *destination, Peer *peer);
int judge_listening(PendingSyscall *pending, const Peer *peer);

int refuse_peer(PendingSyscall *pending, const Peer *peer, const DenyRule *deny_rule,
                const char *layer);

bool plan_declares_udp(const Plan *plan);

/* Notes that the call listens there, so that its own processes may connect. */
void add_own_peer(PendingSyscall *pending, const Socket *socket, const Peer *peer);

bool is_own_peer(const Supervisor *supervisor, const Peer *peer);
/* For a way there that does not lead through the guard. */
int judge_peer(PendingSyscall *pending, const Peer *peer, const DenyRule *deny_rule);
/* The same for one that does. */
int admit_peer(PendingSyscall *pending, const Peer *peer, const DenyRule *deny_rule);
