#include "sandbox/monitor/checks.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/strings.h"
#include "sandbox/monitor/ownership.h"
#include "sandbox/monitor/requests.h"

/* The kernel's own files may judge a write by the writer. A folder or an O_PATH descriptor would
 * lead into its owner's mounts. */
bool is_plain_stream(int fd)
{
    struct stat status;
    struct statfs system;
    int flags = fcntl(fd, F_GETFL);
    if (flags < 0 || (flags & O_PATH) || fstat(fd, &status) < 0 || S_ISDIR(status.st_mode) ||
        fstatfs(fd, &system) < 0)
        return false;
    return (flags & O_ACCMODE) == O_RDONLY ||
           (system.f_type != PROC_SUPER_MAGIC && system.f_type != SYSFS_MAGIC &&
            system.f_type != CGROUP_SUPER_MAGIC && system.f_type != CGROUP2_SUPER_MAGIC &&
            system.f_type != ANON_INODE_FS_MAGIC);
}

static bool is_tools_user(const MonitorSettings *settings, const Account *account)
{
    if (!account->name || account->uid != settings->tools.uid ||
        account->gid != settings->tools.gid || account->groups.count != settings->tools.group_count)
        return false;
    for (size_t i = 0; i < account->groups.count; i++)
        if (account->groups.items[i] != settings->tools.groups[i])
            return false;
    return true;
}

static bool is_declared(const Plan *plan, const char *variable)
{
    for_each(name, plan->secret_names)
        if (starts_with(variable, *name) && variable[strlen(*name)] == '=')
            return true;
    return false;
}

/* Returns NULL, or what it has asked for. */
static const char *overreach_of(const Monitor *monitor, const Sandbox *sandbox)
{
    const Plan *plan = sandbox->plan;
    const char *id = sandbox->launch.id.text;
    if (!sandbox->is_trusted && !is_tools_user(monitor_settings(monitor), &plan->account))
        return "a user of its own choice";
    if (!sandbox->is_trusted && plan->capabilities)
        return "capabilities";
    if (!equal(plan->id, id))
        return "the plan of another call";
    if (plan->layout == LAYOUT_SHARED &&
        !equal(plan->private_root, scratch_root_of(sandbox->arena, id)))
        return "a scratch folder of its own choice";
    for_each(secret, sandbox->secrets)
        if (!is_declared(plan, *secret))
            return "a variable that is none of the tool's secrets";
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        if (!is_plain_stream(stream))
            return "a standard stream that is none";
    return NULL;
}

/* A pinned program runs with the bytes that were checked, whoever has its file. */
static bool check_own_code(const MonitorSettings *settings, const Sandbox *sandbox, Error *error)
{
    const Plan *plan = sandbox->plan;
    const char *spot = NULL;
    for_each(path, plan->code_paths)
        if (!spot && !(plan->declared.sha256_line && equal(*path, plan->program)))
            spot = weak_spot_of(settings, sandbox->arena, *path);
    return !spot ||
           fail_at(error, REASON_PROTECTION_UNAVAILABLE, plan->declared.line,
                   "%s has more privilege than the sidecar's own users, and they could change %s, "
                   "which may hold its code; give that to root alone. If it is only data, grant it "
                   "under `sandbox.read`, and name it by a placeholder or as --option=FILE",
                   plan->declared.name, spot);
}

bool check_launch(const Monitor *monitor, const Sandbox *sandbox, Error *error)
{
    const char *overreach = overreach_of(monitor, sandbox);
    const MonitorSettings *settings = monitor_settings(monitor);
    if (!overreach)
        return (is_tools_user(settings, &sandbox->plan->account) && !sandbox->plan->capabilities) ||
               check_own_code(settings, sandbox, error);
    return fail(error, REASON_PROTECTION_UNAVAILABLE,
                "the monitor refuses the sidecar's server %s; restart the sidecar, and report this "
                "as a bug",
                overreach);
}
