#include "sandbox/client/follow.h"

#include "sandbox/client/streams.h"

/* The monitor could serve them for any call, and this supervisor may ask only for its own. */
static void pass_to_monitor(const Follower *follower, Message request)
{
    const MonitorLink *monitor = follower->sandbox->monitor;
    bool is_about_database =
        request.kind == MESSAGE_MAKE_SIDE_FILE || request.kind == MESSAGE_REMOVE_SIDE_FILES;
    const char *id = follower->plan->id;
    if (request.kind == MESSAGE_SPARE_RING)
        request.texts = (Strings){&id, 1};
    if (monitor_is_apart(monitor) && request.fd_count == 1 &&
        (!is_about_database ||
         plan_decide(follower->plan, message_text(&request, 0), RIGHT_READ).is_allowed))
        message_offer(monitor->socket, &request);
}

int follower_hear(Follower *follower)
{
    int socket = follower->sandbox->socket;
    SCOPED(message_free) Message message = {0};
    follower->is_over = follower->is_over || !message_receive(socket, &message);
    if (follower->is_over)
        return 0;
    unsigned verdict;
    switch (message.kind) {
    case MESSAGE_ATTEMPT:
        verdict = follower->record(follower->log, &message);
        follower->is_ending |= (verdict & VERDICT_ENDS_CALL) != 0;
        message_send(socket, &(Message){MESSAGE_VERDICT, (int)verdict});
        break;
    case MESSAGE_REPEATS:
        follower->record(follower->log, &message);
        break;
    case MESSAGE_STOPPED:
        relay_tool_stopped(&follower->relay, message.number);
        break;
    case MESSAGE_RESOLVE:
    case MESSAGE_MAKE_SIDE_FILE:
    case MESSAGE_REMOVE_SIDE_FILES:
    case MESSAGE_SPARE_RING:
        pass_to_monitor(follower, message);
        break;
    case MESSAGE_TURN:
        follower->summary = message.summary;
        return 0;
    case MESSAGE_FAILED:
        follower->failure = message.error;
        break;
    case MESSAGE_ENDED:
        follower->summary = message.summary;
        follower->is_over = true;
        break;
    default:
        return message.number != 0;
    }
    return -1;
}

bool follower_sees_input_awaited(Follower *follower)
{
    int answer = -1;
    message_offer(follower->sandbox->socket, &(Message){MESSAGE_LOOK_AT_INPUT});
    while (answer < 0)
        answer = follower_hear(follower);
    return answer;
}

static void terminate(Follower *follower, Reason reason)
{
    if (follower->ended_for || follower->is_ending)
        return;
    follower->ended_for = reason;
    message_send(follower->sandbox->socket, &(Message){MESSAGE_TERMINATE});
}

static void take_output(Follower *follower, Capture *capture)
{
    capture_advance(capture);
    if (follower->most_output && capture->total - capture->taken > follower->most_output)
        terminate(follower, REASON_OUTPUT_TOO_LARGE);
}

static void hear_caller(Follower *follower)
{
    if (link_is_closed(follower->link))
        terminate(follower, REASON_CANCELLED);
    else
        relay_from_link(&follower->relay, follower->link);
}

void follower_hear_guard(Follower *follower)
{
    if (follower->hear_guard(follower->listener) || follower->is_ending)
        return;
    follower->is_ending = true;
    message_send(follower->sandbox->socket, &(Message){MESSAGE_KILL});
}

static bool take_turn(Follower *follower)
{
    int wait_ms = -1;
    if (!follower->is_ending && !follower->pass_output(follower->flow, &wait_ms))
        terminate(follower, REASON_OUTPUT_TOO_LARGE);
    relay_stop_with_tool(&follower->relay);
    struct pollfd events[] = {
        capture_wish(&follower->captures[0]),
        capture_wish(&follower->captures[1]),
        link_pollfd(follower->is_ending || follower->ended_for ? NULL : follower->link),
        {follower->relay.fd, POLLIN},
        {follower->sandbox->socket, POLLIN},
        {*follower->guard, POLLIN}};
    if (follower->is_over || (poll(events, COUNT(events), wait_ms) < 0 && errno != EINTR))
        return false;
    for (size_t i = 0; i < 2; i++)
        if (events[i].revents)
            take_output(follower, &follower->captures[i]);
    if (events[2].revents)
        hear_caller(follower);
    if (events[3].revents)
        relay_forward(&follower->relay);
    if (events[5].revents)
        follower_hear_guard(follower);
    if (events[4].revents)
        follower_hear(follower);
    return !follower->is_over;
}

bool follower_run(Follower *follower, Error *error)
{
    Summary *summary = &follower->summary;
    if (!relay_open(&follower->relay, follower->sandbox->socket))
        return fail(error, REASON_PROTECTION_UNAVAILABLE,
                    "cannot listen for signals: %m; raise the limit on descriptors");
    if (link_is_closed(follower->link))
        terminate(follower, REASON_CANCELLED);
    /* Unless the supervisor lives to say otherwise. */
    summary->has_executed = message_send(follower->sandbox->socket, &(Message){MESSAGE_GO});
    streams_let_go(follower->streams);
    while (take_turn(follower))
        continue;
    relay_close(&follower->relay);
    summary->limit = summary->limit ?: follower->ended_for;
    if (follower->failure.reason)
        *error = follower->failure;
    else if (!summary->has_ending)
        error_set(error, REASON_OUTCOME_UNKNOWN, 0,
                  "the tool's keeper or supervisor has failed or was killed from outside, and the "
                  "tool with it; check what it had done before you call it again");
    return summary->has_ending && !follower->failure.reason;
}
