/* The messages between the launcher and the keeper. */
#pragma once

#include <stdint.h>

#include "policy/plan/ending.h"
#include "sandbox/setup/cgroup.h"
#include "sandbox/setup/pid_range.h"

typedef enum {
    MESSAGE_MOUNTED,       /* with the tool's root, and `numbering` */
    MESSAGE_READY,         /* with the listener */
    MESSAGE_NO_NAMESPACES, /* with `error` */
    MESSAGE_FAILED,        /* with `error`; the tool did not start */
    MESSAGE_STOPPED,       /* with `signal` */
    MESSAGE_EXITED, /* the tool's first process has, with `ending.wait_status`, and others are left
                     */
    MESSAGE_ENDED,  /* with `ending`; none of the tool's processes is left */
    /* To the keeper. */
    MESSAGE_RELEASE, /* with the cgroup, if any, and its `controllers`; the ruleset has the host's
                        files */
    MESSAGE_SIGNAL,
    MESSAGE_GROUP_SIGNAL, /* one that the launcher's whole process group has had */
    MESSAGE_TERMINATE,    /* SIGTERM for all, and SIGKILL after a grace */
    MESSAGE_KILL,
} MessageKind;

typedef struct {
    MessageKind kind;
    int signal;
    Controllers controllers;
    PidRange pid_range;
    Ending ending;
    Error error;
} Message;

/* A plain write, so that it works under the seccomp filter too. Where a message cannot be sent, the
 * other side finds the channel closed, and so ends the call instead of waiting. */
bool channel_send(int channel, const Message *message);
/* `fd` may be -1. */
bool channel_send_fd(int channel, const Message *message, int fd);
/* False where the other side has gone. `fd` may be NULL; it gets -1 where none came. */
bool channel_receive(int channel, Message *message, int *fd);
