/* A cgroup v2 for one call, beneath the caller's own or the one that --cgroup names. */
#pragma once

#include "policy/manifest/manifest.h"

typedef struct {
    bool memory;
    bool pids;
    bool cpu;
} Controllers;

typedef struct {
    const char *parent; /* NULL where the host has no cgroup v2 */
    const char *path;
    bool is_delegated; /* by --cgroup */
    int fd;            /* -1 where the call has no cgroup */
    Controllers has;
    bool launcher_moved; /* into a cgroup beside the call's, so that the parent could be empty */
} Cgroup;

/* Where cgroup v2 is mounted, or NULL. */
const char *cgroup_tree(void);
/* Chooses the paths, and makes nothing. `delegated` may be NULL. */
bool cgroup_locate(Cgroup *cgroup, Arena *arena, const char *delegated, const char *id,
                   Error *error);
/* Going without a cgroup is an error only where the caller named one. */
bool cgroup_make(Cgroup *cgroup, const Limits *limits, pid_t keeper, Error *error);

/* For a server that is alone in its cgroup: steps aside, so that its calls get controllers.
 * cgroup_remove() undoes it. */
void cgroup_make_room(Cgroup *cgroup);
/* The limit that the kernel has had to enforce, or REASON_OK. */
Reason cgroup_limit_hit(const Cgroup *cgroup);
/* Leaves alone what the cgroup does not count. */
void cgroup_read_usage(const Cgroup *cgroup, uint64_t *cpu_us, uint64_t *peak_memory_bytes);
uint64_t cgroup_peak_threads(const Cgroup *cgroup);
void cgroup_kill(const Cgroup *cgroup);

void cgroup_remove(Cgroup *cgroup);
/* Kills and removes the cgroup of a launcher that died. False while it is still there. */
bool cgroup_remove_abandoned(const char *path);
/* The same by its ID, which is all that the LSM programs know of it. */
bool cgroup_remove_by_id(uint64_t id);
