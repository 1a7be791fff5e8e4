/* What the supervisor knows of its call, and of the syscall that it is judging. */
#pragma once

#include "sandbox/broker/jobs.h"
#include "sandbox/broker/sockets.h"
#include "sandbox/setup/sandbox.h"

enum {
    MAX_OWN_SOCKETS = 256,
    MOST_RESOLVERS = 128, /* past which the oldest goes */
};

/* A standard stream as the tool was given it. */
typedef struct {
    struct stat status;
    unsigned rights;
} Stream;

/* A port or an abstract name that the call has bound. */
typedef struct {
    Peer peer;
    const char *table; /* of /proc/net, that lists a port for as long as this socket has it */
    ino_t inode;
} OwnPeer;

/* A socket that leads to the guard, and the address that the tool gave for it. */
typedef struct {
    ino_t inode;
    socklen_t size;
    struct sockaddr_storage address;
} Diverted;

/* A socket on which the tool looks names up. */
typedef struct {
    int fd;
    int tools_end; /* held, so that no other process gets its port */
    Notification connect;
    char *exe;
    char *refused; /* the last name that was; or NULL */
    bool has_asked;
} Resolver;

/* SQLite's wish to write a database that the tool may only read. */
typedef struct {
    const char *path;
    const char *exe;
    Notification notification;
} DatabaseOpen;

/* The supervisor's knowledge of one call. */
typedef struct {
    const Sandbox *sandbox;
    Summary summary;
    bool may_start; /* the launcher has put the start on record */
    bool has_lost_launcher;
    bool was_asked_to_end; /* by a signal that was passed on */
    bool is_terminating;   /* the tool has its grace, and is still served */
    bool has_started;      /* the first execve has been answered */
    bool must_end;         /* the keeper is to kill the tree */
    dev_t proc_device;     /* of the tool's /proc */
    dev_t private_device;  /* of its private folders */
    int own_fds;           /* its own /proc/self/fd */
    bool owes_turn;        /* the launcher waits for that answer */
    Stream streams[3];
    Jobs jobs;
    Sockets sockets;
    LIST(OwnPeer) own_peers;
    size_t own_peers_made;
    int own_socket_files[MAX_OWN_SOCKETS]; /* held, so that their inodes are not used again */
    size_t own_socket_file_count;
    LIST(Diverted) diverted;
    size_t diversions_made;
    Resolver *resolvers; /* room for MOST_RESOLVERS, once there is one */
    size_t resolver_count;
    Strings wal_databases; /* that the tool has read */
    LIST(DatabaseOpen) database_opens;
} Supervisor;

/* One syscall that was notified, or that the LSM programs have reported. */
typedef struct {
    Supervisor *supervisor;
    const Plan *plan;
    Notification notification;
    Arena arena;
    const char *exe; /* NULL until it is known */
    unsigned tally;  /* as in AttemptFacts */
    bool is_reported;
    bool has_own_record; /* its latest attempt, which is thus no repeat */
} PendingSyscall;
