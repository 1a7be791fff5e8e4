/* What the handlers of notified syscalls share. For supervisor/ alone. */
#pragma once

#include "sandbox/supervisor/own_processes.h"
#include "sandbox/supervisor/report.h"

#define LAYER_EBPF "ebpf"

/* For what both enforcers refuse. */
#define ADVICE_SET_ID                                                                              \
    ("a set-ID file would hand the tool's identity to whoever runs it: leave that bit out, or "    \
     "give an admin tool CAP_FSETID")
#define ADVICE_DEVICE "only an admin tool with CAP_MKNOD may make a device"
#define ADVICE_ROUTING "no grant can allow a control message that may route the data elsewhere"
#define ADVICE_NETLINK "no grant can allow this: netlink may only ask the kernel"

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

/* sends.c: for a send that cannot be made safe without pidfd_getfd. */
long refuse_muted(PendingSyscall *pending);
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
/* processes.c: continues the syscall unless `pid` is outside the call. */
long continue_if_own(PendingSyscall *pending, pid_t pid);
