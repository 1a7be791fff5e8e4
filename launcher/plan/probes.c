/* The refused attempts that runtimes make by themselves and recover from. An entry widens nothing:
 * the attempt is still refused and recorded, but does not fail the call. */
#include <fnmatch.h>

#include "base/path.h"
#include "base/text.h"
#include "plan/attempt.h"

/* Patterns are the shell's extended ones, and `*` spans slashes. A `*` inside brackets after
 * another would let a hostile path take minutes to match. */
static const struct {
    Operation operation;
    const char *target;
    const char *reason;
    const char *program; /* NULL for any */
    const char *syscall; /* NULL for any */
} PROBES[] = {
    {OPERATION_WRITE, "*/__pycache__", "Python caches compiled modules where it can"},
    {OPERATION_WRITE, "*/__pycache__/*.pyc*", "Python caches compiled modules where it can"},
    {OPERATION_WRITE, "*.py[co]", "Python 2 caches compiled modules where it can", "python2*"},
    {OPERATION_WRITE, "/dev/null", "programs give their output a time or a mode, even there"},
    {OPERATION_WRITE, "/tmp/hsperfdata_*", "the JVM publishes counters where it can"},
    {OPERATION_READ, "/tmp/hsperfdata_*", "the JVM looks for the counters of other JVMs"},
    {OPERATION_WRITE, "/tmp/.java_pid*", "the JVM clears its socket for debuggers"},
    {OPERATION_WRITE, "/var/cache/@(fontconfig|man)*",
     "fontconfig and man renew their caches where they can"},
    {OPERATION_WRITE, "/proc/self/oom_score_adj", "servers adjust this where they can"},
    {OPERATION_WRITE, "*/.git/*index.lock", "git refreshes its index where it can", "git*"},
    {OPERATION_WRITE, "*/.git", "git removes folders that have become empty where it can", "git*",
     "@(rmdir|unlinkat)"},
    {OPERATION_WRITE, "*/objects/*", "git clone copies what it cannot link", "git*", "link*"},
    {OPERATION_READ, "@(/opt|/usr/local/cuda*|/opt/rocm*)", "clang looks for GPU toolkits",
     "clang*"},
    {OPERATION_READ, "*/package.json", "Node looks upwards for a package's type", "node*"},
    {OPERATION_READ, "*/.@(sqliterc|curlrc|wgetrc|psqlrc|inputrc|editrc|gitconfig)",
     "the program looks for settings in the account's real home"},
    {OPERATION_READ, "*/.pgpass", "libpq looks for defaults in the real home", "psql"},
    {OPERATION_READ, "/etc/@(npmrc|pip.conf|wgetrc|machine-id|xdg/*|maven/*)",
     "an optional setting of the host's, which may hold a secret"},
    {OPERATION_READ, "/@(etc|usr/etc|usr/local/etc)/npmrc", "npm looks for the host's settings"},
    {OPERATION_READ, "?(/var)/run/utmp", "the C library looks for the login name"},
    {OPERATION_READ, "/run/systemd/@(userdb|machines)*", "the C library asks systemd for names"},
    {OPERATION_READ, "/proc/+([0-9])?(/@(stat|statm|status|cmdline|comm|cgroup|task|fd))",
     "a listing of processes skips those of others"},
    {OPERATION_READ, "/sys/@(devices|class|bus|block|module|firmware|hypervisor|fs/selinux)*",
     "runtimes look at the hardware"},
    {OPERATION_READ, "/dev?(/pts)", "the C library searches for the name of a terminal"},

    {OPERATION_CONNECT, "?(/var)/run/nscd/socket", "the C library asks the name cache first"},
    {OPERATION_CONNECT, "/run/systemd/@(userdb|resolve|machine)/*",
     "the C library asks systemd for names"},
    {OPERATION_CONNECT, "/var/lib/sss/pipes/nss", "the C library asks SSSD for names"},
    {OPERATION_CONNECT, "@(/dev/log|/run/systemd/journal/@(dev-log|socket))",
     "syslog drops what it cannot send"},

    {OPERATION_SYSCALL, "io_uring_@(setup|enter|register)",
     "runtimes fall back on plain reads and writes"},
    {OPERATION_SYSCALL, "@(brk|writev|exit|exit_group)", "ldd tries the 32-bit loader first",
     "ld-linux.so.2"},
    {OPERATION_SYSCALL, "prctl", "runtimes try the options of newer kernels"},
    {OPERATION_SYSCALL, "@(statmount|listmount|memfd_secret|set_mempolicy_home_node)",
     "runtimes fall back on older syscalls"},
};

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

/* Python lists both for modules, and getcwd's fallback lists what is above them. */
static bool lists_own_folder(const Plan *plan, const Attempt *attempt)
{
    if (attempt->rights != RIGHT_LIST)
        return false;
    for_each(grant, plan->grants)
        if ((grant->origin == ORIGIN_COMMAND ||
             (starts_with(path_name(attempt->exe), "python") && ends_with(grant->path, ".py"))) &&
            path_below(grant->path, attempt->target) &&
            !strchr(grant->path + strlen(attempt->target) + 1, '/'))
            return true;
    return plan->cwd && path_within(plan->cwd, attempt->target);
}

const char *attempt_excuse(const Plan *plan, const Attempt *attempt)
{
    if (attempt->is_harmless)
        return attempt->advice;
    if (attempt->excuse)
        return attempt->excuse;
    if (attempt->fence && attempt->fence->is_declared && attempt->operation != OPERATION_WRITE)
        return NULL;
    if (lists_own_folder(plan, attempt))
        return "runtimes list the working directory and their program's folder";
    for (size_t i = 0; i < COUNT(PROBES); i++)
        if (PROBES[i].operation == attempt->operation &&
            matches(PROBES[i].target, attempt->target) &&
            matches(PROBES[i].program ?: "*", path_name(attempt->exe)) &&
            matches(PROBES[i].syscall ?: "*", attempt->syscall ?: ""))
            return PROBES[i].reason;
    return NULL;
}
