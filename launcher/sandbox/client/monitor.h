/* A launcher's way to its monitor. Without privilege there is no such process, and a request is
 * answered on the spot. */
#pragma once

#include "sandbox/monitor/settings.h"

typedef struct {
    Monitor own; /* all of it where there is no process; else only where the cgroups are */
    pid_t process;
    int socket;    /* -1 where there is no process */
    Error failure; /* with a reason, it is the answer to each request */
} MonitorLink;

#define NO_MONITOR ((MonitorLink){.socket = -1})

/* Starts reach-monitor if this process has any capability. `texts` are as SettingsText has them,
 * and outlast the link. */
void monitor_open(MonitorLink *link, MonitorSettings settings, Strings texts);
/* For a direct call, or for the calls of a server that the monitor can trust. */
void monitor_open_trusting(MonitorLink *link, const char *cgroup, bool is_for_server);
/* Returns once the monitor has ended, which it does after its last sandbox. */
void monitor_close(MonitorLink *link);

static inline bool monitor_is_apart(const MonitorLink *link)
{
    return link->socket >= 0;
}

/* Returns a socket on which the reply will come, or -1. `child` gets a sandbox's or a guard's
 * process, where that is this process's own child. */
int monitor_send(MonitorLink *link, Message request, pid_t *child, Error *error);
/* Puts the reply in the request's place. */
bool monitor_ask(MonitorLink *link, Message *message, Error *error);
/* The error for a reply that did not come. */
bool monitor_is_lost(Error *error);
