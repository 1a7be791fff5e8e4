/* What a process is doing, as far as /proc tells. */
#pragma once

#include <sys/stat.h>

#include "base/process.h"

#define NO_TIMER UINT64_MAX

typedef struct {
    bool is_busy;       /* it runs, waits to write, has unread input, or is a client on TCP */
    bool is_server;     /* it holds a listening socket */
    bool has_peer;      /* it holds a socket, or a pipe that is the call's input */
    bool writes_file;   /* it has one open for that, beside its standard streams */
    bool waits_blindly; /* a thread waits for something that is not known */
    uint64_t timer_us;  /* the shortest that a thread sleeps for, or NO_TIMER */
    uint64_t switches;  /* changes whenever it has run */
    uint64_t written;   /* bytes, with those of the children that it has reaped */
} Activity;

/* The host's tables of sockets, which are read at the first need. */
typedef struct {
    Arena *arena;
    bool is_read;
    LIST(ino_t) listening;
    LIST(ino_t) connected;
} SocketTables;

/* `input` is the call's standard input, where unread data is no sign of work. */
Activity activity_of(pid_t pid, const struct stat *input, SocketTables *tables);
