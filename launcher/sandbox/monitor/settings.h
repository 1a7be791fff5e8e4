/* What a monitor has been told, by a process that still had the privilege itself. */
#pragma once

#include "sandbox/protocol/message.h"

/* Named after the source of the messages and plans. The build defines it. */
extern const char PROTOCOL_BUILD[];

enum {
    KEPT_MANIFESTS = 4
};

typedef struct {
    Message configuration; /* with the `reach` program as its descriptor, for a sidecar */
    bool is_apart;         /* it is reach-monitor */
    pid_t launcher;
    Cgroup cgroups; /* only their parent */
    Cgroup room;    /* by which a server has stepped aside */
    Arena arena;
    /* Sealed copies of a sidecar's manifest, the newest first. A call may have begun under an
     * earlier one. */
    int manifests[KEPT_MANIFESTS];
    size_t manifest_count;
    uint64_t reloaded_us;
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
                     settings->tools.uid,
                     settings->tools.gid,
                     {(gid_t *)settings->tools.groups, settings->tools.group_count},
                     "/nonexistent"};
}

/* Finds the cgroups by the configuration, and changes nothing. */
bool monitor_configure(Monitor *monitor, Error *error);
/* A server's calls get controllers from the first until the second. */
void monitor_make_room(Monitor *monitor);
void monitor_end(Monitor *monitor);
/* How many of the manifests a planner may go by. The earlier ones serve for a minute. */
size_t monitor_serving_manifests(const Monitor *monitor);
