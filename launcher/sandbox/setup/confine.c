#include "sandbox/setup/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/strings.h"
#include "sandbox/ebpf/handshake.h"
#include "sandbox/host/privileges.h"
#include "sandbox/protocol/message.h"
#include "sandbox/setup/filter.h"
#include "sandbox/setup/landlock.h"

static bool join_cgroup(const Cgroup *cgroup, Error *error)
{
    return cgroup->fd < 0 || write_kernel_file(cgroup->fd, "cgroup.procs", "0") ||
           fail(error, REASON_PROTECTION_UNAVAILABLE,
                "cannot enter the call's cgroup: %m; start the launcher inside the delegated tree");
}

static bool lower_limit(__rlimit_resource_t resource, rlim_t most)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) < 0)
        return false;
    limit.rlim_cur = limit.rlim_cur < most ? limit.rlim_cur : most;
    limit.rlim_max = limit.rlim_max < most ? limit.rlim_max : most;
    return setrlimit(resource, &limit) == 0;
}

static bool set_limits(const Plan *plan, Error *error)
{
    uint64_t file_size = plan->limits.file_size.value;
    return (lower_limit(RLIMIT_CORE, 0) && (!file_size || lower_limit(RLIMIT_FSIZE, file_size))) ||
           fail(error, REASON_PROTECTION_UNAVAILABLE,
                "cannot set resource limits: %m; let the launcher use prlimit");
}

static bool enter_cwd(const Plan *plan, Error *error)
{
    return !plan->enters_cwd || chdir(plan->cwd) == 0 ||
           fail_at(error, REASON_EXEC_FAILED, plan->declared.cwd_line,
                   "cannot start in %s: %m; correct `cwd`, or that folder's mode", plan->cwd);
}

static bool die_with_keeper(Error *error)
{
    return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 ||
           fail(error, REASON_PROTECTION_UNAVAILABLE,
                "lifetime: cannot tie the tool to its keeper: %m; let the launcher use prctl");
}

static bool keep_only_streams(Error *error)
{
    return close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_UNSHARE | CLOSE_RANGE_CLOEXEC) == 0 ||
           fail(error, REASON_PROTECTION_UNAVAILABLE,
                "isolation: cannot close inherited descriptors: %m; let the launcher use "
                "close_range");
}

static bool hand_over(int handover, int listener, Error *error)
{
    return write_all(handover, &listener, sizeof listener) ||
           fail(error, REASON_PROTECTION_UNAVAILABLE, "the keeper has gone: %m; try again");
}

static const char *exec_remedy(int cause)
{
    switch (cause) {
    case ENOEXEC:
        return "give a script a #! line, or build the program for this machine";
    case EACCES:
    case EPERM:
        return "the tool has no capabilities, so its user needs the modes to reach and run it, on "
               "a file system without noexec";
    case E2BIG:
        return "pass that much on standard input";
    case ETXTBSY:
        return "wait until it has been written";
    default:
        return "check the program and its interpreter";
    }
}

static Strings with_secrets(const Sandbox *sandbox)
{
    Strings environment = {0};
    for_each(entry, sandbox->plan->environment) {
        bool is_replaced = false;
        for_each(secret, sandbox->secrets)
            is_replaced = is_replaced || strncmp(*secret, *entry, strcspn(*entry, "=") + 1) == 0;
        if (!is_replaced)
            list_add(sandbox->arena, &environment, *entry);
    }
    for_each(secret, sandbox->secrets)
        list_add(sandbox->arena, &environment, *secret);
    return environment;
}

static void run(const Sandbox *sandbox, Error *error)
{
    const Plan *plan = sandbox->plan;
    char *const *argv = (char *const *)plan->argv.items;
    char *const *environment = (char *const *)with_secrets(sandbox).items;

    sigprocmask(SIG_SETMASK, &sandbox->launch.signals.mask, NULL);
    if (plan->pinned_fd >= 0)
        execveat(plan->pinned_fd, "", argv, environment, AT_EMPTY_PATH);
    else
        execve(plan->executable, argv, environment);
    error_set(error, REASON_EXEC_FAILED, 0, "cannot run %s: %m; %s", plan->program,
              exec_remedy(errno));
}

void confine_and_run(const Sandbox *sandbox, int handover, bool is_in_cgroup)
{
    const Plan *plan = sandbox->plan;
    Message failure = {.kind = MESSAGE_FAILED};
    Error *error = &failure.error;
    bool uses_ebpf = sandbox_uses_ebpf(sandbox);
    int listener = -1;
    if (sandbox->launch.signals.ignores_children)
        signal(SIGCHLD, SIG_IGN);

    /* clang-format off */
    if ((is_in_cgroup || join_cgroup(sandbox->cgroup, error)) &&
        privileges_use(sandbox_path_powers(sandbox), error) &&
        set_limits(plan, error) &&
        enter_cwd(plan, error) &&
        (uses_ebpf ? handshake_show_sockets(plan, error)
                   : landlock_confine(&sandbox->ruleset, plan, error)) &&
        privileges_drop(plan->capabilities, plan->capabilities, error) &&
        die_with_keeper(error) &&
        (listener = filter_load(sandbox, error)) >= 0 &&
        keep_only_streams(error) &&
        hand_over(handover, listener, error) &&
        (!uses_ebpf || handshake_prove_and_wait(error)))
        run(sandbox, error);
    /* clang-format on */

    message_send(sandbox->channel, &failure);
    _exit(EXIT_REACH_FAILED);
}
