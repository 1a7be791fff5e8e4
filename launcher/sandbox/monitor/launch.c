#include "sandbox/monitor/launch.h"

#include <fcntl.h>

#include "base/path.h"
#include "base/process.h"
#include "base/strings.h"
#include "policy/plan/encoding.h"
#include "sandbox/monitor/checks.h"
#include "sandbox/monitor/planner.h"
#include "sandbox/setup/start.h"
#include "sandbox/supervisor/supervisor.h"

enum {
    STREAM_COUNT = 3
};

static bool cannot_take(const char *what, Error *error)
{
    return fail(error, REASON_PROTECTION_UNAVAILABLE,
                "the sandbox cannot take %s: %m; raise the limits on descriptors, memory and file "
                "size",
                what);
}

static bool take_plan(Arena *arena, Message *message, size_t pinned_at, Plan *plan, Error *error)
{
    if (!plan_decode(arena, message->data, plan))
        return fail(error, REASON_PROTECTION_UNAVAILABLE,
                    "the sandbox was sent a plan that is not whole; report this as a bug");
    plan->pinned_fd = message_take_fd(message, pinned_at);
    errno = EMFILE;
    return plan->pinned_fd >= 0 || !plan->pinned_at.tv_sec || cannot_take("its program", error);
}

/* The launcher gets a copy, and only this one is carried out. */
static bool take_planners_plan(const Monitor *monitor, const Sandbox *sandbox,
                               const Message *request, Plan *plan, Error *error)
{
    SCOPED(message_free) Message reply = {0};
    return planner_ask(monitor, (PlannerTask)request->number, request->data, &reply, error) &&
           take_plan(sandbox->arena, &reply, 0, plan, error) &&
           message_send(sandbox->launcher, &(Message){MESSAGE_DONE, .data = reply.data});
}

/* Arguments come in a file and not a pipe, so that a tool which never reads them holds nothing up.
 */
static bool take_streams(const Plan *plan, Message *launch, Error *error)
{
    if (plan->stdin_mode != STDIN_INHERIT)
        replace_fd(&launch->fds[STDIN_FILENO], plan->stdin_mode == STDIN_ARGS
                                                   ? sealed_file(plan->input.data, plan->input.size)
                                                   : open("/dev/null", O_RDONLY | O_CLOEXEC));
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        if (dup2(launch->fds[stream], stream) < 0)
            return cannot_take("its standard streams", error);
    return true;
}

/* With a session of its own, the tool is spared the server's Ctrl-C. A server's monitor is not in
 * the manifest's folder, which the tool's user may be unable to enter by name. */
static bool leave_server(const Monitor *monitor, Sandbox *sandbox, Plan *plan, Error *error)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sandbox->launch.signals = (CallerSignals){0};
    plan->enters_cwd |= plan->cwd && !sandbox->is_trusted &&
                        (monitor->weak_spot || !equal(plan->cwd, monitor->manifest_folder ?: ""));
    return (setsid() >= 0 && chdir(plan->enters_cwd ? "/" : plan->cwd ?: "/") == 0) ||
           fail(error, REASON_MANIFEST_INVALID,
                "cannot enter the manifest's folder %s: %m; restore it", plan->cwd ?: "/");
}

/* False without a reason where the launcher has no use for the sandbox after all. */
static bool take_call(const Monitor *monitor, Sandbox *sandbox, Plan *plan, int *guards_link,
                      Error *error)
{
    SCOPED(message_free) Message message;
    if (!message_receive(sandbox->launcher, &message))
        return false;
    bool is_planners = message.kind == MESSAGE_PLAN;
    sandbox->is_trusted =
        monitor_trusts(monitor) || (is_planners && message.number == PLAN_PRIVILEGED);
    if (is_planners) {
        if (!take_planners_plan(monitor, sandbox, &message, plan, error))
            return false;
        message_free(&message);
        if (!message_receive(sandbox->launcher, &message))
            return false;
    }
    if (message.kind != MESSAGE_LAUNCH)
        return false;
    sandbox->launch = message.launch;
    if (message.number && message.fd_count > STREAM_COUNT)
        *guards_link = message_take_fd(&message, message.fd_count - 1);
    sandbox->launch.is_served |= !monitor_trusts(monitor);
    for_each(secret, message.texts)
        list_add(sandbox->arena, &sandbox->secrets, arena_copy(sandbox->arena, *secret ?: ""));
    return (is_planners || take_plan(sandbox->arena, &message, STREAM_COUNT, plan, error)) &&
           take_streams(plan, &message, error) &&
           (monitor_trusts(monitor) || check_launch(monitor, sandbox, error)) &&
           (!sandbox->launch.is_served || leave_server(monitor, sandbox, plan, error));
}

void launch_main(const Monitor *monitor, int launcher)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    int kept[KEPT_MANIFESTS + 2] = {
        launcher, monitor->configuration.fd_count ? monitor->configuration.fds[0] : -1};
    memcpy(kept + 2, monitor->manifests, monitor->manifest_count * sizeof *kept);
    close_all_but(STDERR_FILENO + 1, kept, 2 + monitor->manifest_count);

    Arena arena = {0};
    Plan plan;
    Cgroup cgroup = {.fd = -1};
    EbpfSlot ebpf = NO_EBPF_SLOT;
    Sandbox sandbox = {&arena,
                       &plan,
                       .launcher = launcher,
                       .has_monitor = monitor->is_apart,
                       .alone_with =
                           monitor_settings(monitor)->is_for_server ? -1 : monitor->launcher,
                       .cgroup = &cgroup,
                       .ebpf = &ebpf,
                       .ruleset = {-1},
                       .keeper = -1,
                       .channel = -1,
                       .listener = -1,
                       .root = -1,
                       .scratch = -1,
                       .guard = -1,
                       .guard_socket = -1};
    int guards_link = -1;
    Message outcome = {MESSAGE_FAILED};
    if (take_call(monitor, &sandbox, &plan, &guards_link, &outcome.error)) {
        kept[1] = plan.pinned_fd;
        kept[2] = guards_link;
        close_all_but(STDERR_FILENO + 1, kept, 3);
        process_rename("supervisor"); /* the environment may hold other tools' secrets */
        cgroup = cgroup_named(&monitor->cgroups, &arena, sandbox.launch.id.text);
        outcome.kind = sandbox_start(&sandbox, &plan, &guards_link, &outcome.error);
    }
    if (outcome.kind != MESSAGE_STARTED) {
        sandbox_stop(&sandbox);
        slot_release(&ebpf);
    }
    if (outcome.kind == MESSAGE_STARTED || outcome.error.reason)
        message_send(launcher, &outcome);
    if (outcome.kind == MESSAGE_STARTED)
        supervise(&sandbox);
    sandbox_stop(&sandbox);
    _exit(0);
}
