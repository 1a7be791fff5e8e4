#include "sandbox/setup/start.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "sandbox/ebpf/choice.h"
#include "sandbox/setup/filter.h"
#include "sandbox/setup/guard.h"
#include "sandbox/setup/keeper.h"
#include "sandbox/setup/namespaces.h"
#include "sandbox/setup/protections.h"
#include "sandbox/setup/reaper.h"
#include "sandbox/setup/scratch.h"

/* `fd` gets the descriptor that comes with the expected message. */
static MessageKind hear(Sandbox *sandbox, MessageKind expected, int *fd, Error *error)
{
    SCOPED(message_free) Message message;
    if (!message_receive(sandbox->channel, &message))
        message.kind = MESSAGE_KILL;
    if (message.kind == MESSAGE_MOUNTED)
        sandbox->pid_range = message.pid_range;
    if (message.kind == expected && (*fd = message_take_fd(&message, 0)) >= 0)
        return MESSAGE_STARTED;
    if (message.kind == MESSAGE_NO_NAMESPACES || message.kind == MESSAGE_FAILED) {
        *error = message.error;
        return message.kind;
    }
    Reason limit = message.kind == MESSAGE_ENDED ? message.summary.ending.limit : REASON_OK;
    error_set(error, limit ?: REASON_PROTECTION_UNAVAILABLE, 0,
              "the call ended before the tool could start; raise `sandbox.limits` or the "
              "launcher's own limits, or see what `reach doctor` says");
    return MESSAGE_FAILED;
}

/* The scheduler tends to queue a new child behind its parent, but these two have work to do at
 * once. */
static void move_to_other_cpu(pid_t child)
{
    cpu_set_t allowed;
    int own = sched_getcpu();
    if (own < 0 || sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return;
    cpu_set_t others = allowed;
    CPU_CLR((size_t)own, &others);
    if (sched_setaffinity(child, sizeof others, &others) == 0)
        sched_setaffinity(child, sizeof allowed, &allowed);
}

static MessageKind spawn_keeper(Sandbox *sandbox, unsigned long namespaces, Error *error)
{
    SCOPED_FD int keepers_end = passing_pair(&sandbox->channel);
    if (keepers_end < 0) {
        error_set(error, REASON_PROTECTION_UNAVAILABLE, 0,
                  "cannot make a socket pair: %m; raise the limit on descriptors");
        return MESSAGE_FAILED;
    }
    /* clone and not clone3, which Docker refuses. */
    sandbox->keeper = (pid_t)syscall(SYS_clone, namespaces | SIGCHLD, NULL, NULL, NULL, NULL);
    if (sandbox->keeper == 0) {
        replace_fd(&sandbox->channel, keepers_end);
        close_fd(&sandbox->guard_socket);
        keeper_main(sandbox);
    }
    if (sandbox->keeper > 0) {
        move_to_other_cpu(sandbox->keeper);
        return MESSAGE_STARTED;
    }
    error_set(error, REASON_PROTECTION_UNAVAILABLE, 0, "cannot %s: %m%s",
              namespaces ? "make namespaces" : "start a process",
              namespaces ? "" : "; raise the limit on processes or memory");
    return namespaces ? MESSAGE_NO_NAMESPACES : MESSAGE_FAILED;
}

/* Only a tool that can write could give a file the wrong group, and the others keep a quick stat.
 */
static bool must_show_groups(const Sandbox *sandbox)
{
    int others = sandbox->has_user_namespace ? getgroups(0, NULL) : 0;
    gid_t only;
    if (!others || (getgroups(1, &only) == 1 && only == sandbox->plan->account.gid))
        return false;
    for_each(grant, sandbox->plan->grants)
        if (grant->origin == ORIGIN_MANIFEST && (grant->rights & RIGHT_WRITE))
            return true;
    return false;
}

static MessageKind make_layout(Sandbox *sandbox, Error *error)
{
    const Plan *plan = sandbox->plan;
    sandbox->has_user_namespace = plan->layout == LAYOUT_NAMESPACES && namespaces_need_user();
    sandbox->shows_groups = must_show_groups(sandbox);
    sandbox->filter = filter_for(sandbox);
    if (plan->layout == LAYOUT_SHARED) {
        /* Should the keeper be killed, its orphans come here. */
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        sandbox->scratch = scratch_make_root(plan, error);
        return sandbox->scratch >= 0 ? spawn_keeper(sandbox, 0, error) : MESSAGE_FAILED;
    }
    if (sandbox->has_user_namespace && (plan->capabilities || plan->account.name)) {
        error_set(error, REASON_PROTECTION_UNAVAILABLE, 0,
                  "capabilities and other users mean nothing in a user namespace");
        return MESSAGE_NO_NAMESPACES;
    }
    return spawn_keeper(sandbox, CLONE_NEWPID | (sandbox->has_user_namespace ? CLONE_NEWUSER : 0),
                        error);
}

static bool choose_enforcer(Sandbox *sandbox, bool *was_refused, Error *error)
{
    int abi = landlock_abi();
    sandbox->landlock_abi = abi >= LANDLOCK_LOWEST_ABI ? abi : 0;
    return ebpf_choose(sandbox->ebpf, sandbox->launch.enforcer, sandbox->plan,
                       sandbox->launch.skips_ebpf_load, was_refused, error) &&
           landlock_open(&sandbox->ruleset, sandbox_uses_ebpf(sandbox) ? 0 : sandbox->landlock_abi,
                         error);
}

/* The launcher is told even of those that fall short. */
static bool assess(const Sandbox *sandbox, Mechanisms mechanisms, bool is_laid_out, Error *error)
{
    Protections protections = {0};
    bool are_enough = !is_laid_out || protections_assess(sandbox, &protections, error);
    message_send(sandbox->launcher, &(Message){MESSAGE_MECHANISMS, .mechanisms = mechanisms,
                                               .texts = {protections.by, PROMISE_COUNT}});
    return are_enough;
}

/* The keeper makes the mounts while this process makes the cgroup and the rules. */
MessageKind sandbox_start(Sandbox *sandbox, Plan *plan, int *guards_link, Error *error)
{
    Message release = {MESSAGE_RELEASE};
    sandbox->overrides_modes = privileges_include(CAP_DAC_OVERRIDE);
    if (!privileges_check(plan, error) ||
        !choose_enforcer(sandbox, &release.mechanisms.was_ebpf_refused, error) ||
        !landlock_set_apart(sandbox->landlock_abi, plan->layout == LAYOUT_NAMESPACES, error) ||
        !guard_start(sandbox, plan, guards_link, error))
        return MESSAGE_FAILED;
    MessageKind start = make_layout(sandbox, error);
    if (start == MESSAGE_STARTED &&
        !cgroup_make(sandbox->cgroup, &plan->limits, sandbox->alone_with, error))
        start = MESSAGE_FAILED;
    release.mechanisms.uses_ebpf = sandbox_uses_ebpf(sandbox);
    release.mechanisms.controllers = sandbox->cgroup->has;
    if (!assess(sandbox, release.mechanisms, start == MESSAGE_STARTED, error))
        return MESSAGE_FAILED;
    if (start != MESSAGE_STARTED)
        return start;
    if (sandbox_uses_ebpf(sandbox) && !slot_admit(sandbox->ebpf, sandbox->cgroup->fd, error))
        return MESSAGE_NO_EBPF;
    if (!landlock_grant_host(&sandbox->ruleset, plan, error))
        return MESSAGE_FAILED;
    message_add_fd(&release, sandbox->cgroup->fd);
    message_send(sandbox->channel, &release);
    return hear(sandbox, MESSAGE_MOUNTED, &sandbox->root, error);
}

bool sandbox_give_up_privilege(Sandbox *sandbox, Error *error)
{
    close_fd(&sandbox->ebpf->calls);
    return privileges_switch(&sandbox->plan->account, error) &&
           privileges_drop(privileges_to_watch(sandbox->plan), 0, error) &&
           filter_confine_self(&SUPERVISOR_FILTER, error);
}

bool sandbox_await(Sandbox *sandbox, Error *error)
{
    return hear(sandbox, MESSAGE_READY, &sandbox->listener, error) == MESSAGE_STARTED;
}

static void close_tool_fds(Sandbox *sandbox)
{
    close_fd(&sandbox->ruleset.fd);
    close_fd(&sandbox->listener);
    close_fd(&sandbox->root);
    close_fd(&sandbox->scratch);
}

void sandbox_let_go(Sandbox *sandbox)
{
    move_to_other_cpu(sandbox->keeper);
    close_tool_fds(sandbox);
}

void sandbox_stop(Sandbox *sandbox)
{
    close_fd(&sandbox->channel); /* on which the keeper kills the tree and exits */
    int status = 0;
    if (sandbox->keeper > 0) {
        kill(sandbox->keeper, SIGCONT);
        TEMP_FAILURE_RETRY(waitpid(sandbox->keeper, &status, 0));
    }
    guard_stop(sandbox);
    if (WIFSIGNALED(status) && sandbox->plan->layout == LAYOUT_SHARED)
        reap_tree(sandbox->cgroup, NULL);
    sandbox->keeper = -1;
    close_tool_fds(sandbox);
}
