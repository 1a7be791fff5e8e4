#include "sandbox/setup/sandbox.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/passing.h"
#include "sandbox/setup/channel.h"
#include "sandbox/setup/confine.h"
#include "sandbox/setup/keeper.h"
#include "sandbox/setup/namespaces.h"
#include "sandbox/setup/privileges.h"
#include "sandbox/setup/reaper.h"
#include "sandbox/setup/scratch.h"

/* `fd` gets the descriptor that comes with the expected message. */
static Start hear(Sandbox *sandbox, MessageKind expected, int *fd, Error *error)
{
    Message message;
    if (!channel_receive(sandbox->channel, &message, fd))
        message = (Message){MESSAGE_ENDED};
    if (message.kind == MESSAGE_MOUNTED)
        sandbox->pid_range = message.pid_range;
    if (message.kind == expected && *fd >= 0)
        return START_FINE;
    *error = message.error;
    if (message.kind != MESSAGE_NO_NAMESPACES && message.kind != MESSAGE_FAILED)
        error_set(error, message.ending.limit ?: REASON_PROTECTION_UNAVAILABLE, 0,
                  "the call ended before the tool could start; raise `sandbox.limits` or the "
                  "launcher's own limits, or see what `reach doctor` says");
    return message.kind == MESSAGE_NO_NAMESPACES ? START_NO_NAMESPACES : START_FAILED;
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

static Start spawn_keeper(Sandbox *sandbox, unsigned long namespaces, Error *error)
{
    SCOPED_FD int keepers_end = passing_pair(&sandbox->channel);
    if (keepers_end < 0) {
        error_set(error, REASON_PROTECTION_UNAVAILABLE, 0,
                  "cannot make a socket pair: %m; raise the limit on descriptors");
        return START_FAILED;
    }
    /* clone and not clone3, which Docker refuses. */
    sandbox->keeper = (pid_t)syscall(SYS_clone, namespaces | SIGCHLD, NULL, NULL, NULL, NULL);
    if (sandbox->keeper == 0) {
        replace_fd(&sandbox->channel, keepers_end);
        keeper_main(sandbox);
    }
    if (sandbox->keeper > 0) {
        move_to_other_cpu(sandbox->keeper);
        return START_FINE;
    }
    error_set(error, REASON_PROTECTION_UNAVAILABLE, 0, "cannot %s: %m%s",
              namespaces ? "make namespaces" : "start a process",
              namespaces ? "" : "; raise the limit on processes or memory");
    return namespaces ? START_NO_NAMESPACES : START_FAILED;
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

Start sandbox_spawn(Sandbox *sandbox, Error *error)
{
    const Plan *plan = sandbox->plan;
    sandbox->keeper = sandbox->channel = sandbox->listener = sandbox->root = -1;
    sandbox->has_user_namespace = plan->layout == LAYOUT_NAMESPACES && namespaces_need_user();
    sandbox->shows_groups = must_show_groups(sandbox);
    if (!privileges_check(plan, error) ||
        !landlock_open(&sandbox->ruleset, sandbox_uses_ebpf(sandbox) ? 0 : sandbox->landlock_abi,
                       error))
        return START_FAILED;
    if (plan->layout == LAYOUT_SHARED) {
        /* Should the keeper be killed, its orphans come here. */
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        return scratch_make(plan, error) ? spawn_keeper(sandbox, 0, error) : START_FAILED;
    }
    if (sandbox->has_user_namespace && (plan->capabilities || plan->account.name)) {
        error_set(error, REASON_PROTECTION_UNAVAILABLE, 0,
                  "capabilities and other users mean nothing in a user namespace");
        return START_NO_NAMESPACES;
    }
    return spawn_keeper(sandbox, CLONE_NEWPID | (sandbox->has_user_namespace ? CLONE_NEWUSER : 0),
                        error);
}

Start sandbox_release(Sandbox *sandbox, Error *error)
{
    if (sandbox_uses_ebpf(sandbox) && !slot_admit(sandbox->ebpf, sandbox->cgroup->fd, error))
        return START_NO_EBPF;
    if (!landlock_grant_host(&sandbox->ruleset, sandbox->plan, error))
        return START_FAILED;
    channel_send_fd(sandbox->channel,
                    &(Message){MESSAGE_RELEASE, .controllers = sandbox->cgroup->has},
                    sandbox->cgroup->fd);
    return hear(sandbox, MESSAGE_MOUNTED, &sandbox->root, error);
}

bool sandbox_await(Sandbox *sandbox, Error *error)
{
    return sandbox->listener >= 0 ||
           hear(sandbox, MESSAGE_READY, &sandbox->listener, error) == START_FINE;
}

static void close_tool_fds(Sandbox *sandbox)
{
    close_fd(&sandbox->ruleset.fd);
    close_fd(&sandbox->listener);
    close_fd(&sandbox->root);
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
    if (WIFSIGNALED(status) && sandbox->plan->layout == LAYOUT_SHARED)
        reap_tree(sandbox->cgroup, NULL);
    sandbox->keeper = -1;
    close_tool_fds(sandbox);
}
