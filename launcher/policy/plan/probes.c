/* The refused attempts that runtimes make by themselves and recover from. An entry widens nothing:
 * the attempt is still refused and recorded, but does not fail the call. So an entry must not cover
 * what a tool asks for itself, and could take for "nothing there". */
#include <fnmatch.h>

#include "base/path.h"
#include "base/strings.h"
#include "policy/plan/attempt.h"

#define PYTHON_CACHE "Python caches compiled modules where it can"
#define JVM "@(java*|jar*|jshell|jdeps|jlink|jmod|jpackage|keytool)"
#define OWN_SETTINGS "the program looks for settings in the account's real home"
#define HOST_SETTINGS "an optional setting of the host's, which may hold a secret"
#define HARDWARE "runtimes look at the hardware"
/* These read what they are told to, so a refusal changes their answer. */
#define NO_READER                                                                                  \
    "!(cat|ls*|find|?(e|f)grep|rg|head|tail|wc|du|tar|cp|sed|*awk|jq|?(ba|da|z)sh|busybox)"

/* The first entry that fits decides, and one with no reason is an exception to those after it.
 * Patterns are the shell's extended ones, and `*` spans slashes. A `*` inside brackets after
 * another would let a hostile path take minutes to match. */
static const struct {
    Operation operation;
    const char *target;
    const char *reason;
    const char *program; /* NULL for any */
    const char *syscall; /* NULL for any */
} PROBES[] = {
    {OPERATION_WRITE, "*/__pycache__", PYTHON_CACHE, NULL, "mkdir*"},
    {OPERATION_WRITE, "*/__pycache__/*.pyc*", PYTHON_CACHE, NULL, "open*"},
    {OPERATION_WRITE, "*.py[co]", "Python 2 caches compiled modules where it can", "python2*"},
    {OPERATION_WRITE, "/dev/null", "programs give their output a time or a mode, even there"},
    {OPERATION_WRITE, "/tmp/hsperfdata_*", "the JVM publishes counters where it can"},
    {OPERATION_READ, "/tmp/hsperfdata_*", "the JVM looks for the counters of other JVMs", JVM},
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
    {OPERATION_READ, "/etc", "pip looks for the name of the distribution", "python*"},
    {OPERATION_READ, "*/.sqliterc", OWN_SETTINGS, "sqlite3"},
    {OPERATION_READ, "*/.curlrc", OWN_SETTINGS, "curl"},
    {OPERATION_READ, "*/.wgetrc", OWN_SETTINGS, "wget"},
    {OPERATION_READ, "*/.@(psqlrc|pgpass)", OWN_SETTINGS, "psql"},
    {OPERATION_READ, "*/.@(inputrc|editrc)", OWN_SETTINGS, NO_READER},
    {OPERATION_READ, "/etc/@(pip.conf|wgetrc|machine-id|xdg/*|maven/*)", HOST_SETTINGS, NO_READER},
    {OPERATION_READ, "/@(etc|usr/etc|usr/local/etc)/npmrc", HOST_SETTINGS, NO_READER},
    {OPERATION_READ, "?(/var)/run/utmp", NULL, "@(who|w|users|pinky|finger|last|utmpdump)"},
    {OPERATION_READ, "?(/var)/run/utmp", "the C library looks for the login name", NO_READER},
    {OPERATION_READ, "/run/systemd/@(userdb|machines)*", "the C library asks systemd for names"},
    {OPERATION_READ, "/proc/+([0-9])?(/@(stat|statm|status|cmdline|comm|cgroup|task|fd))",
     "a listing of processes skips those of others"},
    {OPERATION_READ, "/sys/fs/selinux*", "programs ask whether SELinux is on"},
    {OPERATION_READ, "/sys/devices/*/queue/*", "databases ask what kind of disk it is", NO_READER},
    {OPERATION_READ, "/sys/*/@(net|block|power_supply|thermal|hwmon|usb|tty)"},
    {OPERATION_READ, "/sys/*/@(net|block|power_supply|thermal|hwmon|usb|tty)/*"},
    {OPERATION_READ, "/sys/@(devices|class|bus|module|firmware|hypervisor)/*", HARDWARE, NO_READER},

    {OPERATION_CONNECT, "?(/var)/run/nscd/socket", "the C library asks the name cache first"},
    {OPERATION_CONNECT, "/run/systemd/@(userdb|resolve|machine)/*",
     "the C library asks systemd for names"},
    {OPERATION_CONNECT, "/var/lib/sss/pipes/nss", "the C library asks SSSD for names"},
    {OPERATION_CONNECT, "@(/dev/log|/run/systemd/journal/@(dev-log|socket))",
     "syslog drops what it cannot send", "!(logger|systemd-cat)"},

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

/* Whether Node could come to it on its way up from the working folder or from a script. */
static bool is_package_above(const Plan *plan, const Attempt *attempt)
{
    if (attempt->rights != RIGHT_READ || !starts_with(path_name(attempt->exe), "node") ||
        !ends_with(attempt->target, "/package.json"))
        return false;
    SCOPED(arena_free) Arena arena = {0};
    const char *folder = path_parent(&arena, attempt->target);
    for_each(grant, plan->grants)
        if (path_within(grant->path, folder))
            return true;
    return plan->cwd && path_within(plan->cwd, folder);
}

/* A granted module's cache has no grant of its own. */
static bool is_refused_cache(const Plan *plan, const Attempt *attempt)
{
    return attempt->rights == RIGHT_READ && starts_with(path_name(attempt->exe), "python") &&
           matches("*/__pycache__/*.pyc", attempt->target) &&
           !plan_decide(plan, attempt->target, RIGHT_READ).is_allowed;
}

const char *attempt_excuse(const Plan *plan, const Attempt *attempt)
{
    if (attempt->is_harmless)
        return attempt->advice;
    if (attempt->excuse)
        return attempt->excuse;
    if (attempt->deny_rule && attempt->deny_rule->is_declared &&
        attempt->operation != OPERATION_WRITE)
        return NULL;
    if (is_refused_cache(plan, attempt))
        return "Python reads a module's source where it cannot read its cache";
    if (is_package_above(plan, attempt))
        return "Node looks upwards for a package's type";
    for (size_t i = 0; i < COUNT(PROBES); i++)
        if (PROBES[i].operation == attempt->operation &&
            matches(PROBES[i].target, attempt->target) &&
            matches(PROBES[i].program ?: "*", path_name(attempt->exe)) &&
            matches(PROBES[i].syscall ?: "*", attempt->syscall ?: ""))
            return PROBES[i].reason;
    return NULL;
}
