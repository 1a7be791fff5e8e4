/* What the handlers of notified syscalls share. For watch/ alone. */
#pragma once

#include "sandbox/broker/jobs.h"
#include "sandbox/broker/sockets.h"
#include "sandbox/supervisor/supervisor.h"

#define LAYER_EBPF "ebpf"

/* For what both enforcers refuse. */
#define ADVICE_SET_ID                                                                              \
    ("a set-ID file would hand the tool's identity to whoever runs it: leave that bit out, or "    \
     "give an admin tool CAP_FSETID")
#define ADVICE_DEVICE "only an admin tool with CAP_MKNOD may make a device"
#define ADVICE_ROUTING "no grant can allow a control message that may route the data elsewhere"
#define ADVICE_NETLINK "no grant can allow this: netlink may only ask the kernel"

enum {
    MAX_OWN_SOCKETS = 256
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

/* SQLite's wish to write a database that the tool may only read. */
typedef struct {
    const char *path;
    const char *exe;
    Notification notification;
} DatabaseOpen;

/* The supervisor's knowledge of one call. */
typedef struct {
    Supervision *supervision;
    const Sandbox *sandbox;
    bool has_started;     /* the first execve has been answered */
    bool must_end;        /* the keeper is to kill the tree */
    bool overrides_modes; /* the launcher could, before it took on the tool's identity */
    dev_t proc_device;    /* of the tool's /proc */
    dev_t private_device; /* of its private folders */
    int own_fds;          /* the launcher's /proc/self/fd */
    Stream streams[3];
    Jobs jobs;
    Sockets sockets;
    LIST(OwnPeer) own_peers;
    size_t own_peers_made;
    int own_socket_files[MAX_OWN_SOCKETS]; /* held, so that their inodes are not used again */
    size_t own_socket_file_count;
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
    Counted counted; /* of its latest event */
} PendingSyscall;

/* Returns the answer. */
typedef long Handler(PendingSyscall *pending);

Handler handle_open, handle_open_how, handle_exec;              /* opens.c */
Handler handle_make, handle_link, handle_rename, handle_remove; /* names.c */
Handler handle_change, handle_get_attribute;                    /* metadata.c */
Handler handle_look;                                            /* looks.c */
Handler handle_socket, handle_socket_pair, handle_socket_option, handle_connect, handle_bind,
    handle_listen;   /* network.c */
Handler handle_send; /* sends.c */
Handler handle_kill, handle_signal, handle_signal_pidfd, handle_adjust,
    handle_child_handler;                                                        /* processes.c */
Handler handle_unlisted, handle_ioctl, handle_fcntl, handle_ipc, handle_seccomp; /* calls.c */

/* report.c: the program that made the syscall, or "". */
const char *exe_of(PendingSyscall *pending);
/* report.c: records a refusal as a violation or a probe, and returns whether it is a probe. */
bool report_refusal(PendingSyscall *pending, Attempt attempt, const char *layer);
/* report.c: refuses the syscall as such with `error`, which it returns negated. */
long refuse_syscall(PendingSyscall *pending, int error, const char *advice);
long excuse_syscall(PendingSyscall *pending, int error, const char *reason);
void report_access(PendingSyscall *pending, Attempt attempt, const char *layer, int line);
/* report.c: passes on what notification_read returned, and records a process that cannot be read.
 */
int check_read(PendingSyscall *pending, int fault);
/* opens.c: what an open with these flags does to a file that exists. */
unsigned content_rights(int flags);
/* processes.c: records a refused signal. */
void report_signal(PendingSyscall *pending, pid_t pid, int signal, const char *layer);
/* looks.c: whether the broker leads the syscall's path to a private folder. */
bool is_redirected(PendingSyscall *pending);
/* databases.c: whether the open is SQLite's, of what it will then only read. That is recorded. */
bool refuse_to_sqlite(PendingSyscall *pending, int flags);
/* databases.c: once the tool has ended. */
void databases_end(Supervisor *supervisor);
/* calls.c */
const char *syscall_name(PendingSyscall *pending);
/* processes.c: whether `pid`, as the tool numbers it, is one of the call's. */
bool is_own_process(const Supervisor *supervisor, pid_t pid);
/* processes.c: whether it names a process that exists, and is none of the call's. */
bool is_outside(const Supervisor *supervisor, pid_t pid);
/* processes.c: continues the syscall unless `pid` is outside the call. */
long continue_if_own(PendingSyscall *pending, pid_t pid);
