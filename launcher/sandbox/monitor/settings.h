/* What a monitor has been told, by a process that still had the privilege itself. */
#pragma once

#include "sandbox/protocol/message.h"

/* Named after the source of the messages and plans. The build defines it. */
extern const char PROTOCOL_BUILD[];

typedef struct {
    Message configuration; /* with the `reach` program as its descriptor, for a sidecar */
    bool is_apart;         /* it is reach-monitor */
    pid_t launcher;
    Cgroup cgroups; /* only their parent */
    Cgroup room;    /* by which a server has stepped aside */
    Arena arena;
    int manifest;                /* a sidecar's, as root has written it: a sealed copy, or -1 */
    const char *manifest_folder; /* resolved */
    const char *weak_spot; /* a path by which the server or a tool could change that; or NULL */
    Strings secret_files;  /* that it names */
    bool has_removed_socket;
} Monitor;

static inline const MonitorSettings *monitor_settings(const Monitor *monitor)
{
    return &monitor->configuration.settings;
}

/* Whether the process that asks may choose any plan. A sidecar's server may not. */
static inline bool monitor_trusts(const Monitor *monitor)
{
    return !monitor_settings(monitor)->is_for_sidecar;
}

static inline Account monitor_tools_user(const MonitorSettings *settings)
{
    return (Account){"of the sidecar's tools",
                     settings->tool_uid,
                     settings->tool_gid,
                     {(gid_t *)settings->tool_groups, settings->tool_group_count},
                     "/nonexistent"};
}

/* Finds the cgroups by the configuration, and changes nothing. */
bool monitor_configure(Monitor *monitor, Error *error);
/* A server's calls get controllers from the first until the second. */
void monitor_make_room(Monitor *monitor);
void monitor_end(Monitor *monitor);
