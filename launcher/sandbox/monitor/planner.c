#include "sandbox/monitor/planner.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "sandbox/host/privileges.h"
#include "sandbox/monitor/ownership.h"
#include "sandbox/monitor/requests.h"

/* It starts in the manifest's folder, which the tools' user may be unable to enter. Nor need that
 * user be able to run `reach`: what is not handed on ends with the exec. */
static void run_planner(const Monitor *monitor, PlannerTask task, int socket)
    __attribute__((noreturn));
static void run_planner(const Monitor *monitor, PlannerTask task, int socket)
{
    Message failure = {MESSAGE_FAILED};
    Error *error = &failure.error;
    Account tools = monitor_tools_user(monitor_settings(monitor));
    char *const argv[] = {"reach", PLANNER_ARGUMENT, NULL};
    int program = fcntl(monitor->configuration.fds[0], F_DUPFD_CLOEXEC, PLANNER_FD + 1);
    bool is_tools = task == PLAN_AS_TOOLS_USER;
    uint64_t handed_on = is_tools ? 0 : PLANNING_CAPABILITIES & privileges_held();
    if (dup2(socket, PLANNER_FD) >= 0 && fcntl(PLANNER_FD, F_SETFD, 0) == 0 &&
        (!is_tools || privileges_switch(&tools, error)) &&
        privileges_use(monitor->weak_spot ? 0 : ALL_CAPABILITIES, error) &&
        chdir(monitor->manifest_folder) == 0 &&
        privileges_drop(handed_on | CAPABILITY(CAP_DAC_OVERRIDE), handed_on, error))
        execveat(program, "", argv, environ, AT_EMPTY_PATH);
    if (!error->reason)
        error_set(error, REASON_PROTECTION_UNAVAILABLE, 0,
                  "the monitor cannot start its planner in %s: %m; let the tools' user enter that",
                  monitor->manifest_folder);
    message_send(PLANNER_FD, &failure);
    _exit(EXIT_REACH_FAILED);
}

/* Where the manifest is root's, a planner for a privileged tool could read the same. */
static bool open_settings(const Monitor *monitor, const Message *request, Message *reply)
{
    Resolved file = path_resolve(&reply->arena, message_text(request, 0));
    if (!monitor->weak_spot && !file.error && !path_within(file.path, "/proc") &&
        (S_ISREG(file.status.st_mode) || S_ISDIR(file.status.st_mode)) &&
        !weak_link_to(monitor_settings(monitor), &reply->arena, file))
        message_add_fd(reply,
                       open_without_links(AT_FDCWD, file.path, O_RDONLY | O_NONBLOCK | O_NOCTTY));
    return reply->fd_count;
}

/* The planner talks to it meanwhile. */
static void run_guard(const Monitor *monitor, Message *request)
{
    pid_t child = request->fd_count ? fork() : -1;
    if (child == 0)
        become_guard(monitor, request, request->fds[0]);
    message_free(request);
    if (child > 0)
        waitpid(child, NULL, 0);
}

/* Until then, the planner may ask about paths that are closed to it, and for a guard. */
static bool await_reply(const Monitor *monitor, int socket, Message *message)
{
    for (; message_receive(socket, message); message_free(message)) {
        SCOPED(message_free) Message answer = {MESSAGE_DONE};
        if (message->kind == MESSAGE_OPEN_GUARD) {
            run_guard(monitor, message);
            continue;
        }
        if (message->kind != MESSAGE_RESOLVE && message->kind != MESSAGE_OPEN_SETTINGS)
            return true;
        if (message->kind == MESSAGE_RESOLVE ? !handle_resolve(NULL, message, &answer)
                                             : !open_settings(monitor, message, &answer))
            answer.kind = MESSAGE_FAILED;
        message_send(socket, &answer);
    }
    return false;
}

bool planner_ask(const Monitor *monitor, PlannerTask task, Bytes request, Message *reply,
                 Error *error)
{
    if (monitor_trusts(monitor) || !monitor->manifest_count)
        return fail(error, REASON_PROTECTION_UNAVAILABLE,
                    "the monitor has no manifest to plan by; restart the sidecar");
    if (monitor->weak_spot && task != PLAN_AS_TOOLS_USER)
        return fail(error, REASON_PROTECTION_UNAVAILABLE,
                    "a tool that is admin or names its user needs a manifest that only root can "
                    "change, and the sidecar's own users could change %s; give that to root alone, "
                    "and restart the sidecar",
                    monitor->weak_spot);
    SCOPED_FD int own = -1;
    SCOPED_FD int theirs = passing_pair(&own);
    Message start = {MESSAGE_CONFIGURE, (int)task, .settings = *monitor_settings(monitor),
                     .texts = monitor->configuration.texts, .data = request};
    for (size_t i = 0; i < monitor_serving_manifests(monitor); i++)
        message_add_fd(&start, monitor->manifests[i]);
    pid_t child = theirs >= 0 ? fork() : -1;
    if (child == 0)
        run_planner(monitor, task, theirs);
    close_fd(&theirs);
    if (child > 0)
        message_send(own, &start);
    bool has_replied = child > 0 && await_reply(monitor, own, reply);
    close_fd(&own);
    if (child > 0)
        waitpid(child, NULL, 0);
    if (has_replied && reply->kind == MESSAGE_FAILED)
        *error = reply->error;
    else if (!has_replied)
        error_set(error, REASON_PROTECTION_UNAVAILABLE, 0,
                  "the monitor's planner ended without a plan; raise the sidecar's limits on "
                  "processes, memory and descriptors");
    return has_replied && reply->kind == MESSAGE_DONE;
}
