#include "call/conversation.h"

#include <sys/param.h>

#include "bpf/slot.h"
#include "call/launch.h"
#include "call/server_requests.h"
#include "output/sizes.h"

#define KEPT_ERRORS (16 * KIB)
#define MOST_UNSENT (8 * MIB)

enum {
    PROGRESS_US = 20000, /* between two that are passed on */
    LONGEST_PROGRESS = 1000,
    TURN_MS = 30000,
    GOODBYE_MS = 2000, /* for the bridge to end its session */
    OWN_EVENTS = 5,
};

void conversation_open(Conversation *conversation, Call *call, const int pipes[3])
{
    const Tool *tool = call->admission.tool;
    *conversation = (Conversation){call,
                                   manifest_server(&call->manifest, tool->served.server.text),
                                   attempt_log_of(call),
                                   {call, &conversation->log},
                                   {pipes[0], pipes[1], pipes[2]},
                                   .most_bytes = most_gathered_bytes(&tool->output)};
    call->follower = follower_of(call, &conversation->listener);
}

void conversation_close(Conversation *conversation)
{
    for (size_t i = 0; conversation->call && i < COUNT(conversation->pipes); i++)
        close_fd(&conversation->pipes[i]);
    buffer_free(&conversation->unsent);
    buffer_free(&conversation->received);
    buffer_free(&conversation->errors);
    server_message_free(&conversation->reply);
}

void conversation_ask(Conversation *conversation, ServerRequest request)
{
    if (conversation->is_modern)
        json_object_update_new(json_part(request.params, "_meta", json_object),
                               modern_meta(server_capabilities(conversation->server)));
    server_message_free(&conversation->reply);
    conversation->awaited = request.id;
    conversation->heard_bytes = 0;
    server_request_write(&conversation->unsent, request);
}

void conversation_tell(Conversation *conversation, const char *method, json_t *params)
{
    server_request_write(&conversation->unsent, (ServerRequest){NULL, method, params});
}

static void answer_request(Conversation *conversation, const ServerMessage *request)
{
    json_t *fields =
        server_request_answer(conversation->call, request->whole, &conversation->asked_us);
    server_response_write(&conversation->unsent, request->id, fields);
    if (conversation->unsent.size > MOST_UNSENT)
        conversation->fault = "has asked more than it reads the answers to";
}

/* Its text is output too, and goes back only where no rule would have to see it. */
static void pass_progress(Conversation *conversation, const json_t *params)
{
    const Call *call = conversation->call;
    const ReplyRoute *route = call->route;
    const OutputRules *rules = &call->admission.tool->output;
    if (!route->report_progress || monotonic_us() < conversation->progress_us + PROGRESS_US ||
        !equal(json_text_at(params, "progressToken"), call->result->id.text))
        return;
    SCOPED(arena_free) Arena arena = {0};
    const char *text = json_string_at(params, "message");
    if (output_is_filtered(rules) || strlen(text ?: "") > LONGEST_PROGRESS)
        text = NULL;
    conversation->progress_us = monotonic_us();
    route->report_progress(route->context, json_number_value(json_object_get(params, "progress")),
                           json_number_value(json_object_get(params, "total")),
                           scrub_text(&call->admission.redaction.scrubber, &arena, text));
}

static void take_failure(Conversation *conversation, const json_t *params)
{
    conversation->fault =
        arena_copy(&conversation->call->result->arena, json_text_at(params, "text"));
    conversation->is_remote_fault = true;
    conversation->was_turned_away = !json_flag_at(params, "may_have_run");
}

static void hear_line(Conversation *conversation, char *line, size_t size)
{
    SCOPED(server_message_free) ServerMessage message = server_message_read(line, size);
    if (!message.whole) {
        if (!conversation->bears_junk && scan_space(line) != line + size)
            conversation->fault = "has printed a line that is no JSON-RPC";
    } else if (message.method && message.id.start) {
        answer_request(conversation, &message);
    } else if (conversation->server->url.text && equal(message.method ?: "", BRIDGE_FAILED)) {
        take_failure(conversation, json_object_get(message.whole, "params"));
    } else if (message.method) {
        conversation->has_changed |= equal(message.method, "notifications/tools/list_changed");
        if (equal(message.method, "notifications/progress"))
            pass_progress(conversation, json_object_get(message.whole, "params"));
    } else if (conversation->awaited &&
               equal(json_text_at(message.whole, "id"), conversation->awaited)) {
        conversation->reply = message;
        conversation->awaited = NULL;
        message.whole = NULL;
    }
}

/* Returns whether the awaited reply has come, which points into the buffer until the next wait. */
static bool hear_lines(Conversation *conversation)
{
    Buffer *received = &conversation->received;
    bool was_awaiting = conversation->awaited;
    for (char *end; !conversation->fault && conversation->searched < received->size &&
                    (end = memchr(received->data + conversation->searched, '\n',
                                  received->size - conversation->searched));) {
        char *line = received->data + conversation->used;
        *end = '\0';
        conversation->used = conversation->searched = (size_t)(end + 1 - received->data);
        hear_line(conversation, line, (size_t)(end - line));
        if (was_awaiting && !conversation->awaited)
            return true;
    }
    buffer_drop(received, conversation->used);
    conversation->used = 0;
    conversation->searched = received->size;
    return false;
}

static void read_output(Conversation *conversation)
{
    ssize_t got = buffer_read(&conversation->received, conversation->pipes[STDOUT_FILENO]);
    conversation->heard_bytes += (uint64_t)MAX(got, 0);
    conversation->has_flooded =
        MAX(conversation->heard_bytes, conversation->received.size) > conversation->most_bytes;
    if (conversation->has_flooded)
        conversation->fault = "has printed more than Reach takes";
    if (got == 0 || (got < 0 && errno != EAGAIN)) {
        close_fd(&conversation->pipes[STDOUT_FILENO]);
        conversation->fault = "has closed its output";
    }
}

/* From a line's start, so that no part of a secret is left. */
static void read_errors(Conversation *conversation)
{
    Buffer *errors = &conversation->errors;
    ssize_t got = buffer_read(errors, conversation->pipes[STDERR_FILENO]);
    if (got == 0 || (got < 0 && errno != EAGAIN))
        close_fd(&conversation->pipes[STDERR_FILENO]);
    if (errors->size <= 2 * KEPT_ERRORS)
        return;
    const char *end = memchr(errors->data + errors->size - KEPT_ERRORS, '\n', KEPT_ERRORS);
    buffer_drop(errors, end ? (size_t)(end + 1 - errors->data) : errors->size);
}

static void write_input(Conversation *conversation)
{
    Buffer *unsent = &conversation->unsent;
    ssize_t put = write(conversation->pipes[STDIN_FILENO], unsent->data, unsent->size);
    if (put < 0 && errno != EAGAIN)
        conversation->fault = conversation->fault ?: "has closed its input";
    buffer_drop(unsent, put < 0 ? (errno == EAGAIN ? 0 : unsent->size) : (size_t)put);
}

/* Each summary tells of what was lost since the one before. */
static bool hear_supervisor(Call *call)
{
    bool has_answered = follower_hear(&call->follower) >= 0;
    Summary *summary = &call->follower.summary;
    call->result->events.dropped += summary->lost_refusals + summary->lost_accesses;
    call->result->events.unjudged += summary->lost_refusals;
    summary->lost_refusals = summary->lost_accesses = 0;
    return has_answered;
}

/* Returns whether the supervisor has answered. */
static bool poll_once(Conversation *conversation, bool talks, struct pollfd *others, size_t count,
                      uint64_t deadline_us)
{
    Follower *follower = &conversation->call->follower;
    const int *pipes = conversation->pipes;
    if (talks && conversation->unsent.size)
        write_input(conversation);
    struct pollfd events[OWN_EVENTS + MOST_OTHERS] = {
        {talks && conversation->unsent.size ? pipes[STDIN_FILENO] : -1, POLLOUT},
        {talks ? pipes[STDOUT_FILENO] : -1, POLLIN},
        {pipes[STDERR_FILENO], POLLIN},
        {*follower->guard, POLLIN},
        {follower->sandbox->socket, POLLIN}};
    for (size_t i = 0; i < count; i++)
        events[OWN_EVENTS + i] = others[i];
    poll(events, OWN_EVENTS + count, talks && conversation->fault ? 0 : ms_until(deadline_us));
    for (size_t i = 0; i < count; i++)
        others[i] = events[OWN_EVENTS + i];
    if (events[1].revents)
        read_output(conversation);
    if (events[2].revents)
        read_errors(conversation);
    if (events[3].revents)
        follower_hear_guard(follower);
    if (events[3].revents && *follower->guard < 0)
        conversation->fault = conversation->fault ?: "has lost its guard";
    return events[4].revents && hear_supervisor(conversation->call);
}

Heard conversation_wait(Conversation *conversation, struct pollfd *others, size_t count,
                        uint64_t deadline_us)
{
    for (bool has_looked = false;; has_looked = true) {
        if (hear_lines(conversation))
            return HEARD_REPLY;
        if (conversation->fault || conversation_is_over(conversation))
            return conversation_is_over(conversation) ? HEARD_END : HEARD_FAULT;
        for (size_t i = 0; has_looked && i < count; i++)
            if (others[i].revents)
                return HEARD_OTHER;
        if (has_looked && monotonic_us() >= deadline_us)
            return HEARD_NOTHING;
        poll_once(conversation, true, others, count, deadline_us);
    }
}

static bool freezes(const Conversation *conversation)
{
    return !tool_is_harmless(conversation->call->admission.tool) && !conversation->server->url.text;
}

void conversation_thaw(const Conversation *conversation)
{
    if (freezes(conversation))
        message_send(conversation->call->sandbox.socket, &(Message){MESSAGE_GO});
}

/* On Landlock an attempt waits until it is on record, so there may be nothing to do. */
bool conversation_turn(Conversation *conversation, const char *id, const char *traceparent)
{
    Call *call = conversation->call;
    if (conversation_is_over(conversation) || call->follower.is_ending)
        return false;
    if (call->guard.socket < 0 && tool_is_harmless(call->admission.tool) &&
        call->enforcer == ENFORCER_LANDLOCK)
        return true;
    uint64_t deadline_us = monotonic_us() + TURN_MS * UINT64_C(1000);
    call->guard.owes_turn = call->guard.socket >= 0;
    message_send(call->sandbox.socket,
                 &(Message){MESSAGE_TURN, freezes(conversation), .texts = TEXTS(id, traceparent)});
    bool has_answer = false;
    while (!conversation_is_over(conversation) && monotonic_us() < deadline_us &&
           (!has_answer || (call->guard.owes_turn && call->guard.socket >= 0)))
        has_answer |= poll_once(conversation, false, NULL, 0, deadline_us);
    if (conversation->log.tallied)
        memset(conversation->log.tallied, 0, MAX_TALLIES * sizeof(Counted));
    return has_answer && !call->guard.owes_turn && !conversation_is_over(conversation) &&
           !call->follower.is_ending && !call->follower.summary.limit;
}

/* A line may have been left half written. */
static void dismiss_bridge(Conversation *conversation)
{
    buffer_cut(&conversation->unsent, 0);
    buffer_add_text(&conversation->unsent, "\n");
    conversation_tell(conversation, BRIDGE_END, NULL);
    write_input(conversation);
}

bool conversation_end(Conversation *conversation, unsigned patience_ms)
{
    bool is_remote = conversation->server->url.text;
    uint64_t deadline_us = monotonic_us() + (is_remote ? GOODBYE_MS : patience_ms) * UINT64_C(1000);
    if (is_remote && !conversation_is_over(conversation))
        dismiss_bridge(conversation);
    close_fd(&conversation->pipes[STDIN_FILENO]);
    while (!conversation_is_over(conversation) && monotonic_us() < deadline_us)
        poll_once(conversation, false, NULL, 0, deadline_us);
    bool has_exited = conversation_is_over(conversation);
    if (!has_exited)
        message_send(conversation->call->sandbox.socket, &(Message){MESSAGE_TERMINATE});
    while (!conversation_is_over(conversation))
        poll_once(conversation, false, NULL, 0, UINT64_MAX);
    hear_guard_out(&conversation->listener);
    for (size_t before = SIZE_MAX; before != conversation->errors.size;) {
        before = conversation->errors.size;
        read_errors(conversation);
    }
    return has_exited && (patience_ms || !is_remote);
}
