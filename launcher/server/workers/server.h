/* What the sidecar and the MCP server both hold, and give to each worker. */
#pragma once

#include "base/buffer.h"
#include "call/host.h"

typedef struct {
    Arena arena;
    Host host;
    Manifest manifest;
    MonitorLink monitor;
    Residents residents;
    bool has_lost_monitor;
    int wait_pipe[2]; /* a pipe, whose end tells workers to stop waiting for a person */
    pid_t spare;      /* the worker that waits for the next request */
    int spare_socket; /* closing it ends that worker; -1 where there is none */
} Server;

/* Takes the manifest. Close it even after a failure. */
bool server_open(Server *server, Manifest *manifest, Host host, Error *error);
/* Starts a monitor that trusts it, unless it has one already, and tries the journal. */
bool server_start(Server *server, Error *error);
/* A monitor that does not trust the server takes the same text, if the file has that. */
bool server_share_manifest(Server *server, const Manifest *manifest, Error *error);
/* A manifest that does not load leaves the old one. `problems` may be NULL. */
bool server_reload(Server *server, Buffer *problems, Error *error);
/* Ends each wait for a person that has begun so far. */
void server_end_waits(Server *server);
/* A worker that has ended, as waitpid gives it. */
pid_t server_reap(Server *server, int *status);
void server_close(Server *server);

/* Blocks the signals that a server acts on, and returns a descriptor for them; or -1. */
int server_catch_signals(Error *error);
/* The next of them, or 0. */
int server_next_signal(int signals);
/* To standard error, unless that would block. */
void server_log(const Buffer *lines);
void server_log_line(const char *format, ...) PRINTF(1);
