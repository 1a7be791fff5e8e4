#include "sandbox/client/sandbox.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include "base/buffer.h"
#include "policy/plan/encoding.h"

bool sandbox_reserve(SandboxLink *link, Error *error)
{
    if (link->socket < 0)
        link->socket =
            monitor_send(link->monitor, (Message){MESSAGE_OPEN_SANDBOX}, &link->child, error);
    return link->socket >= 0;
}

bool sandbox_ask_planner(SandboxLink *link, PlannerTask task, Bytes request, Arena *arena,
                         Plan *plan, Error *error)
{
    if (link->has_plan)
        sandbox_close(link, false);
    if (!sandbox_reserve(link, error))
        return false;
    link->has_plan = true;
    message_send(link->socket, &(Message){MESSAGE_PLAN, (int)task, .data = request});
    SCOPED(message_free) Message reply;
    if (!message_receive(link->socket, &reply))
        return monitor_is_lost(error);
    if (reply.kind == MESSAGE_FAILED) {
        *error = reply.error;
        return false;
    }
    return plan_decode(arena, reply.data, plan) || monitor_is_lost(error);
}

/* Where the sandbox has failed already, what it has said comes next. */
static bool send_launch(const SandboxLink *link, const SandboxInput *input, Error *error)
{
    SCOPED(buffer_free) Buffer plan = {0};
    if (!link->has_plan)
        plan_encode(input->plan, &plan);
    Message message = {MESSAGE_LAUNCH, input->guards_end >= 0, .launch = input->launch,
                       .data = {plan.data, plan.size}, .texts = input->secrets};
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        message_add_fd(&message, input->streams[stream] < 0 ? stream : input->streams[stream]);
    message_add_fd(&message, input->plan->pinned_fd);
    message_add_fd(&message, input->guards_end);
    return message_send(link->socket, &message) || errno == EPIPE ||
           fail(error, REASON_PROTECTION_UNAVAILABLE,
                "cannot hand the call to its sandbox: %m; raise the launcher's limits on "
                "descriptors and memory");
}

MessageKind sandbox_launch(SandboxLink *link, SandboxInput input, Arena *arena,
                           Protections *protections, Error *error)
{
    link->mechanisms = (Mechanisms){0};
    if (!sandbox_reserve(link, error) || !send_launch(link, &input, error))
        return MESSAGE_FAILED;
    link->was_launched = true;
    for (;;) {
        SCOPED(message_free) Message message;
        if (!message_receive(link->socket, &message)) {
            monitor_is_lost(error);
            return MESSAGE_FAILED;
        }
        if (message.kind != MESSAGE_MECHANISMS) {
            if (message.kind != MESSAGE_STARTED)
                *error = message.error;
            return message.kind;
        }
        link->mechanisms = message.mechanisms;
        for (size_t promise = 0; promise < PROMISE_COUNT; promise++) {
            const char *by = message_text(&message, promise);
            protections->by[promise] = by ? arena_copy(arena, by) : NULL;
        }
    }
}

/* The keeper holds the other end too, so that closes only after the tool's processes have gone. */
void sandbox_close(SandboxLink *link, bool waits)
{
    char ignored;
    if (waits && link->was_launched && shutdown(link->socket, SHUT_WR) == 0)
        while (TEMP_FAILURE_RETRY(read(link->socket, &ignored, 1)) > 0)
            continue;
    close_fd(&link->socket);
    if (link->child > 0)
        TEMP_FAILURE_RETRY(waitpid(link->child, NULL, 0));
    link->child = 0;
    link->has_plan = false;
}

bool sandbox_clear_away(SandboxLink *link, const Plan *plan)
{
    if (!link->was_launched)
        return true;
    link->was_launched = false;
    Error ignored;
    SCOPED(message_free)
    Message cgroup = {MESSAGE_CLEAR_AWAY, link->mechanisms.uses_ebpf, .texts = TEXTS(plan->id)};
    SCOPED(message_free)
    Message scratch = {MESSAGE_REMOVE_SCRATCH, .texts = TEXTS(plan->id, plan->private_root)};
    return monitor_ask(link->monitor, &cgroup, &ignored) &&
           (plan->layout != LAYOUT_SHARED || monitor_ask(link->monitor, &scratch, &ignored));
}
