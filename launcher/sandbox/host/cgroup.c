#include "sandbox/host/cgroup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/strings.h"

#define LAUNCHER_SUFFIX ".launcher"

enum {
    CPU_PERIOD_US = 100000,
    MOST_PIDS = 4194304,
    KERNFS_HANDLE = 0xfe,
    REMOVAL_TRIES = 200,
    REMOVAL_PAUSE_US = 5000,
};

static const char *const MOUNTS[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"};
static const char *const CONTROLLERS[] = {"memory", "pids", "cpu"};

bool cgroup_exists(const char *path)
{
    struct statfs system;
    return statfs(path, &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC;
}

const char *cgroup_tree(void)
{
    for (size_t i = 0; i < COUNT(MOUNTS); i++)
        if (cgroup_exists(MOUNTS[i]))
            return MOUNTS[i];
    return NULL;
}

static const char *own_cgroup(Arena *arena, const char *root)
{
    char text[PATH_MAX];
    read_kernel_file(AT_FDCWD, "/proc/self/cgroup", text, sizeof text);
    const char *own = line_value(text, "0::/");
    if (!root || !own || starts_with(own, ".."))
        return NULL;
    int length = (int)strcspn(own, "\n");
    return arena_format(arena, "%s%s%.*s", root, length ? "/" : "", length, own);
}

bool cgroup_locate(Cgroup *cgroup, Arena *arena, const char *delegated, Error *error)
{
    const char *root = cgroup_tree();
    *cgroup = (Cgroup){.is_delegated = delegated, .fd = -1};
    if (!delegated)
        cgroup->parent = own_cgroup(arena, root);
    else if (cgroup_exists(delegated))
        cgroup->parent = path_resolve(arena, path_join(arena, "/proc/self/cwd", delegated)).path;
    else /* as /proc/PID/cgroup spells it */
        cgroup->parent =
            arena_format(arena, "%s/%s", root ?: MOUNTS[0], delegated + (*delegated == '/'));
    return !delegated || (cgroup->parent && cgroup_exists(cgroup->parent)) ||
           fail(error, REASON_PROTECTION_UNAVAILABLE,
                "--cgroup %s is not a cgroup v2; name a delegated folder under %s", delegated,
                root ?: MOUNTS[0]);
}

Cgroup cgroup_named(const Cgroup *located, Arena *arena, const char *name)
{
    const char *parent = located->parent;
    return (Cgroup){parent, parent ? arena_format(arena, "%s/reach-%s", parent, name) : NULL,
                    located->is_delegated, -1};
}

static bool lists(int folder, const char *file, const char *controller)
{
    char text[256];
    read_kernel_file(folder, file, text, sizeof text);
    for (char *rest = text, *word; (word = strsep(&rest, " \n"));)
        if (equal(word, controller))
            return true;
    return false;
}

static void switch_controllers(int parent, char sign)
{
    for (size_t i = 0; i < COUNT(CONTROLLERS); i++)
        write_kernel_file(parent, "cgroup.subtree_control", "%c%s", sign, CONTROLLERS[i]);
}

typedef struct {
    char text[PATH_MAX];
} CgroupPath;

static CgroupPath launcher_cgroup(const char *call, const char *file)
{
    CgroupPath path;
    snprintf(path.text, sizeof path.text, "%s" LAUNCHER_SUFFIX "%s", call, file);
    return path;
}

static Pids members_of(Arena *arena, int folder, const char *name)
{
    char text[256] = "";
    Pids members = {0};
    read_kernel_file(folder, name, text, sizeof text);
    char *rest = text;
    for (const char *line; (line = strsep(&rest, "\n")) && *line;)
        list_add(arena, &members, (pid_t)strtol(line, NULL, 10));
    return members;
}

static void offer_controllers(const Cgroup *cgroup, int parent, pid_t launcher)
{
    SCOPED(arena_free) Arena arena = {0};
    Pids members = members_of(&arena, parent, "cgroup.procs");
    for_each(member, members)
        if (*member != launcher && !process_descends_from(*member, launcher))
            return;
    if (members.count && mkdir(launcher_cgroup(cgroup->path, "").text, 0755) < 0)
        return;
    for_each(member, members)
        write_kernel_file(AT_FDCWD, launcher_cgroup(cgroup->path, "/cgroup.procs").text, "%d",
                          *member);
    switch_controllers(parent, '+');
}

static bool set_limit(const Cgroup *cgroup, const char *file, uint64_t value)
{
    return value ? write_kernel_file(cgroup->fd, file, "%" PRIu64, value)
                 : faccessat(cgroup->fd, file, F_OK, 0) == 0;
}

static bool set_memory(const Cgroup *cgroup, uint64_t bytes)
{
    if (!set_limit(cgroup, "memory.max", bytes))
        return false;
    /* The file is missing where the kernel cannot swap. */
    return !bytes || ((write_kernel_file(cgroup->fd, "memory.swap.max", "0") || errno == ENOENT) &&
                      write_kernel_file(cgroup->fd, "memory.oom.group", "1"));
}

static void set_limits(Cgroup *cgroup, const Limits *limits)
{
    uint64_t processes = limits->processes.value;
    uint64_t quota_us = limits->cpu.value * (CPU_PERIOD_US / 1000);
    cgroup->has.memory = set_memory(cgroup, limits->memory.value);
    cgroup->has.pids = set_limit(cgroup, "pids.max", processes < MOST_PIDS ? processes : MOST_PIDS);
    cgroup->has.cpu = set_limit(cgroup, "cpu.max", quota_us);
}

bool cgroup_make_room(const Cgroup *cgroup, pid_t launcher)
{
    SCOPED_FD int parent = cgroup->parent ? open(cgroup->parent, O_PATH | O_CLOEXEC) : -1;
    if (parent < 0 || faccessat(parent, "cgroup.procs", W_OK, 0) < 0)
        return false;
    if (lists(parent, "cgroup.controllers", "memory") &&
        (cgroup->is_delegated || !lists(parent, "cgroup.subtree_control", "memory")))
        offer_controllers(cgroup, parent, launcher);
    return true;
}

/* The keeper reads its files as the tool's user, whatever the umask. */
bool cgroup_make(Cgroup *cgroup, const Limits *limits, pid_t launcher, Error *error)
{
    mode_t mask = umask(0);
    if (cgroup_make_room(cgroup, launcher) && mkdir(cgroup->path, 0755) == 0 &&
        (cgroup->fd = open(cgroup->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        rmdir(cgroup->path);
    umask(mask);
    if (cgroup->fd >= 0)
        set_limits(cgroup, limits);
    return cgroup->fd >= 0 || !cgroup->is_delegated ||
           fail(
               error, REASON_PROTECTION_UNAVAILABLE,
               "cannot make a cgroup under %s: %m; delegate it to this user, or leave out --cgroup",
               cgroup->parent);
}

static uint64_t read_counter(const Cgroup *cgroup, const char *file, const char *key)
{
    char text[1024];
    read_kernel_file(cgroup->fd, file, text, sizeof text);
    return line_number(text, key, 10);
}

Reason cgroup_limit_hit(const Cgroup *cgroup)
{
    if (cgroup->has.memory && read_counter(cgroup, "memory.events", "oom "))
        return REASON_MEMORY_LIMIT;
    if (cgroup->has.pids && read_counter(cgroup, "pids.events", "max "))
        return REASON_PROCESS_LIMIT;
    return REASON_OK;
}

void cgroup_read_usage(const Cgroup *cgroup, uint64_t *cpu_us, uint64_t *peak_memory_bytes)
{
    if (cgroup->fd >= 0)
        *cpu_us = read_counter(cgroup, "cpu.stat", "usage_usec ");
    if (cgroup->has.memory)
        *peak_memory_bytes = read_counter(cgroup, "memory.peak", "");
}

uint64_t cgroup_peak_threads(const Cgroup *cgroup)
{
    return cgroup->has.pids ? read_counter(cgroup, "pids.peak", "") : 0;
}

void cgroup_kill(const Cgroup *cgroup)
{
    if (cgroup->fd >= 0)
        write_kernel_file(cgroup->fd, "cgroup.kill", "1");
}

/* cgroup.kill only sends signals, so the removal has to wait for them to act. */
static bool kill_and_remove(const char *path)
{
    for (int tries = 0; rmdir(path) < 0 && errno != ENOENT; tries++) {
        SCOPED_FD int fd = errno == EBUSY ? open(path, O_PATH | O_CLOEXEC) : -1;
        if (fd < 0 || tries == REMOVAL_TRIES)
            return false;
        write_kernel_file(fd, "cgroup.kill", "1");
        usleep(REMOVAL_PAUSE_US);
    }
    return true;
}

bool cgroup_remove(const Cgroup *cgroup)
{
    if (!cgroup->path)
        return true;
    bool is_gone = access(cgroup->path, F_OK) < 0 || kill_and_remove(cgroup->path);
    CgroupPath room = launcher_cgroup(cgroup->path, "");
    if (access(room.text, F_OK) < 0)
        return is_gone;
    SCOPED(arena_free) Arena arena = {0};
    SCOPED_FD int parent = open(cgroup->parent, O_PATH | O_CLOEXEC);
    switch_controllers(parent, '-');
    Pids members =
        members_of(&arena, AT_FDCWD, launcher_cgroup(cgroup->path, "/cgroup.procs").text);
    for_each(member, members)
        write_kernel_file(parent, "cgroup.procs", "%d", *member);
    /* One that is exiting cannot be moved. */
    for (int tries = 0; rmdir(room.text) < 0 && errno == EBUSY && tries < REMOVAL_TRIES; tries++)
        usleep(REMOVAL_PAUSE_US);
    return is_gone;
}

bool cgroup_remove_abandoned(const char *path)
{
    if (access(path, F_OK) == 0 && !kill_and_remove(path))
        return false;
    CgroupPath launcher = launcher_cgroup(path, "");
    return access(launcher.text, F_OK) < 0 || kill_and_remove(launcher.text);
}

/* A cgroup's file handle is its ID. */
bool cgroup_remove_by_id(uint64_t id)
{
    SCOPED(arena_free) Arena arena = {0};
    struct file_handle *handle = arena_alloc(&arena, sizeof *handle + sizeof id);
    *handle = (struct file_handle){sizeof id, KERNFS_HANDLE};
    memcpy(handle->f_handle, &id, sizeof id);
    SCOPED_FD int tree = open(cgroup_tree() ?: "", O_RDONLY | O_CLOEXEC);
    SCOPED_FD int fd = open_by_handle_at(tree, handle, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return errno == ESTALE;
    /* From another cgroup namespace, the path may be somebody else's. */
    Resolved found = path_resolve(&arena, fd_path(fd).text);
    return !found.error && found.status.st_ino == id && cgroup_remove_abandoned(found.path);
}
