/* How the broker gets at the tool's sockets. It fetches them with pidfd_getfd. Where that is
 * refused, as in Docker, it makes each socket itself and keeps a copy for as long as it may need
 * one. */
#pragma once

#include <sys/socket.h>

#include "sandbox/broker/notification.h"

enum {
    MAX_SOCKET_COPIES = 512
};

typedef struct {
    int fd; /* the broker's own, or -1 where no copy is kept */
    int domain;
    int type;
    bool is_muted;
} Socket;

typedef struct {
    int fd;
    ino_t inode;
    bool is_muted;
    bool is_connecting;
} SocketCopy;

typedef struct {
    pid_t keeper;
    enum {
        FETCH_UNTRIED,
        FETCH_WORKS,
        FETCH_REFUSED
    } fetch;
    SocketCopy *copies; /* room for MAX_SOCKET_COPIES, once there is one */
    size_t copy_count;
    /* Without a copy, a send can only be continued, and a second thread could then put a datagram
     * socket and an address in its place. So a call gets one of these two, whichever comes first.
     */
    bool has_datagram_socket;
    bool has_continued_send;
} Sockets;

bool sockets_can_fetch(Sockets *sockets, const Notification *notification);
/* The broker's own descriptor for any of the tool's, or a negated errno. */
int sockets_fetch_fd(const Notification *notification, int fd);

/* Returns 0 or a negated errno. */
int sockets_find(Sockets *sockets, const Notification *notification, int fd, Socket *socket);
void socket_close(Socket *socket);

/* Each returns the answer that is left to give. A datagram socket that may not send is muted. */
long sockets_make(Sockets *sockets, const Notification *notification, int domain, int type,
                  int protocol, bool may_send);
long sockets_make_pair(const Notification *notification, int type, uint64_t pair_address);
/* Whether a send by one of several threads, on a socket without a copy, may be continued. */
bool sockets_may_continue_send(Sockets *sockets);
/* Keeps a copy of a standard stream that is a datagram socket. */
void sockets_note_inherited(Sockets *sockets, int fd);

/* A copy would keep a socket open after the tool has closed it, so it goes when it has served. */
void sockets_note_connecting(Sockets *sockets, const Socket *socket);
void sockets_forget(Sockets *sockets, const Socket *socket);
/* Returns whether any is still connecting. */
bool sockets_tend(Sockets *sockets, bool has_jobs);
/* Drops the copies of sockets that no process of the call holds. Returns whether there were any. */
bool sockets_sweep(Sockets *sockets);
void sockets_end(Sockets *sockets);
