#include "sandbox/supervisor/launcher.h"

#include "base/link.h"
#include "sandbox/supervisor/input.h"

/* A tool that has not started has nothing to tidy. */
void supervisor_terminate(Supervisor *supervisor)
{
    if (supervisor->is_terminating)
        return;
    supervisor->is_terminating = true;
    if (supervisor->has_started)
        message_send(supervisor->sandbox->channel, &(Message){MESSAGE_TERMINATE});
    else
        supervisor->must_end = true;
}

/* Under a server the supervisor leads the tool's group, which has not had the signal yet. */
static void pass_signal_on(Supervisor *supervisor, MessageKind kind, int signal)
{
    if (kind == MESSAGE_GROUP_SIGNAL && supervisor->sandbox->launch.is_served)
        kill(0, signal);
    message_send(supervisor->sandbox->channel, &(Message){kind, signal});
    supervisor->was_asked_to_end |= signal_is_ending(signal);
}

/* Returns a verdict, or -1 for any other message. */
static int take_message(Supervisor *supervisor)
{
    const Sandbox *sandbox = supervisor->sandbox;
    const struct stat *input = &supervisor->streams[STDIN_FILENO].status;
    SCOPED(message_free) Message message = {0};
    if (supervisor->has_lost_launcher || !message_receive(sandbox->launcher, &message)) {
        supervisor->has_lost_launcher = true;
        return VERDICT_ENDS_CALL;
    }
    if (message.kind == MESSAGE_GO && supervisor->may_start)
        message_send(sandbox->channel, &message);
    if (message.kind == MESSAGE_GO)
        supervisor->may_start = true;
    if (message.kind == MESSAGE_SIGNAL || message.kind == MESSAGE_GROUP_SIGNAL)
        pass_signal_on(supervisor, message.kind, message.number);
    if (message.kind == MESSAGE_TERMINATE)
        supervisor_terminate(supervisor);
    supervisor->must_end |= message.kind == MESSAGE_KILL;
    if (message.kind == MESSAGE_TURN) {
        message_send(sandbox->channel, &message);
        if (sandbox->guard_socket >= 0)
            message_offer(sandbox->guard_socket, &message);
        supervisor->owes_turn = true;
    }
    if (message.kind == MESSAGE_LOOK_AT_INPUT)
        message_send(sandbox->launcher,
                     &(Message){MESSAGE_DONE, input_is_awaited(input, sandbox->keeper)});
    return message.kind == MESSAGE_VERDICT ? message.number : -1;
}

void launcher_hear(Supervisor *supervisor)
{
    take_message(supervisor);
}

unsigned launcher_ask(Supervisor *supervisor, const Message *attempt)
{
    int verdict = message_send(supervisor->sandbox->launcher, attempt) ? -1 : VERDICT_ENDS_CALL;
    while (verdict < 0)
        verdict = take_message(supervisor);
    supervisor->must_end |= (verdict & VERDICT_ENDS_CALL) != 0;
    return (unsigned)verdict;
}
