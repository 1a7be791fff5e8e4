/* A cgroup v2 for one call, beneath the caller's own or the one that --cgroup names. */
#pragma once

#include "base/error.h"
#include "policy/manifest/sandbox_types.h"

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
} Cgroup;

bool cgroup_exists(const char *path);
/* Where cgroup v2 is mounted, or NULL. */
const char *cgroup_tree(void);
/* Finds the parent of this process's calls, and makes nothing. `delegated` may be NULL. */
bool cgroup_locate(Cgroup *cgroup, Arena *arena, const char *delegated, Error *error);
/* The one of that name under the same parent. */
Cgroup cgroup_named(const Cgroup *located, Arena *arena, const char *name);
/* Going without a cgroup is an error only where the caller named one. */
bool cgroup_make(Cgroup *cgroup, const Limits *limits, pid_t launcher, Error *error);

/* A cgroup with processes cannot give controllers to its children. So where the parent holds only
 * `launcher` and its descendants, as under `systemd-run --scope`, they move into one beside
 * `cgroup`. Returns whether the parent is this user's to change. */
bool cgroup_make_room(const Cgroup *cgroup, pid_t launcher);
/* The limit that the kernel has had to enforce, or REASON_OK. */
Reason cgroup_limit_hit(const Cgroup *cgroup);
/* Leaves alone what the cgroup does not count. */
void cgroup_read_usage(const Cgroup *cgroup, uint64_t *cpu_us, uint64_t *peak_memory_bytes);
uint64_t cgroup_peak_threads(const Cgroup *cgroup);
void cgroup_kill(const Cgroup *cgroup);

/* Kills what is in it, and undoes cgroup_make_room. False while it is still there. */
bool cgroup_remove(const Cgroup *cgroup);
/* Kills and removes the cgroup of a launcher that died. False while it is still there. */
bool cgroup_remove_abandoned(const char *path);
/* The same by its ID, which is all that the LSM programs know of it. */
bool cgroup_remove_by_id(uint64_t id);
