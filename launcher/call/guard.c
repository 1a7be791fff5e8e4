#include "call/guard.h"

#include "call/recording.h"
#include "call/records.h"
#include "call/triggers.h"
#include "policy/plan/proxy.h"

enum {
    MOST_REQUESTS = 100000 /* far more than a guard that has not been taken over lists */
};

bool open_guard_link(Call *call, int *guards_end, Error *error)
{
    close_fd(&call->guard.socket);
    call->guard.has_finished = false;
    call->guard.first_request = call->result->requests.list.count;
    return !plan_needs_guard(&call->plan) ||
           (*guards_end = passing_pair(&call->guard.socket)) >= 0 ||
           fail(error, REASON_PROTECTION_UNAVAILABLE,
                "requests: cannot make a socket pair: %m; raise the limit on descriptors");
}

bool await_guard(Call *call, Error *error)
{
    int socket = call->guard.socket;
    if (socket < 0)
        return true;
    SCOPED(arena_free) Arena arena = {0};
    const char *proxy_login;
    Strings texts = {0};
    proxy_of_host(&arena, &proxy_login);
    list_add(&arena, &texts, proxy_login);
    list_add(&arena, &texts, call->request->traceparent);
    for_each(text, call->logins)
        list_add(&arena, &texts, *text);
    message_send(socket, &(Message){MESSAGE_SECRETS, triggers_need_copy(call), .texts = texts});
    SCOPED(message_free) Message reply;
    if (!message_receive(socket, &reply))
        return fail(error, REASON_PROTECTION_UNAVAILABLE,
                    "requests: the guard has ended before the tool could start; run reach-guard by "
                    "hand to see what it lacks, or raise the limits on memory and descriptors");
    if (reply.kind != MESSAGE_STARTED)
        *error = reply.error;
    call->result->requests.is_guarded = true;
    return reply.kind == MESSAGE_STARTED;
}

static unsigned take_request(const GuardListener *listener, const Message *message)
{
    Call *call = listener->call;
    Result *result = call->result;
    Arena *arena = &result->arena;
    const char *statement = scrub_text(&call->secrets, arena, message_text(message, 0));
    SentRequest request = {(Operation)message->number,
                           statement ? arena_copy(arena, statement) : NULL,
                           .first_ms = realtime_ms(), .counts.sent = 1};
    for (size_t i = 1; message_text(message, i); i++) {
        Attempt attempt = {request.operation, message_text(message, i)};
        list_add(arena, &request.targets,
                 arena_copy(arena, shown_target(listener->log, arena, &attempt)));
    }
    list_add(arena, &result->requests.list, request);
    return result->requests.list.count < MOST_REQUESTS &&
                   append(call, record_request(result, &request), false)
               ? 0
               : VERDICT_ENDS_CALL;
}

static void take_counts(Call *call, const Message *message)
{
    SentRequests *requests = &call->result->requests;
    size_t index = call->guard.first_request + (size_t)message->number - 1;
    if (message->number > 0 && index < requests->list.count)
        requests->list.items[index].counts = message->counts;
    else
        requests->unlisted += message->counts.sent;
}

/* The guard keeps to the limit, and says with a message that has no text when it has come to it. */
static void take_values(Call *call, const Message *message)
{
    SCOPED(arena_free) Arena arena = {0};
    GuardLink *guard = &call->guard;
    const char *text = message_text(message, 0);
    guard->values = guard->values ?: json_array();
    guard->lacks_values |= !text || json_array_size(guard->values) >= MOST_REQUESTS;
    if (!guard->lacks_values)
        json_array_append_new(
            guard->values,
            json_name(scrub_text(&call->admission.redaction.unrecorded, &arena, text)));
}

bool hear_guard(void *context)
{
    GuardListener *listener = context;
    GuardLink *guard = &listener->call->guard;
    SCOPED(message_free) Message message;
    if (!message_receive(guard->socket, &message) || message.kind == MESSAGE_DONE) {
        guard->has_finished = message.kind == MESSAGE_DONE && message.number;
        close_fd(&guard->socket);
        return true;
    }
    if (message.kind == MESSAGE_TURN) {
        guard->owes_turn = false;
        guard->first_request = listener->call->result->requests.list.count;
    }
    if (message.kind == MESSAGE_REQUEST_COUNTS)
        take_counts(listener->call, &message);
    if (message.kind == MESSAGE_REQUEST_VALUES)
        take_values(listener->call, &message);
    if (message.kind != MESSAGE_ATTEMPT && message.kind != MESSAGE_REQUEST)
        return true;
    unsigned verdict = message.kind == MESSAGE_ATTEMPT ? attempts_take(listener->log, &message)
                                                       : take_request(listener, &message);
    message_send(guard->socket, &(Message){MESSAGE_VERDICT, (int)verdict});
    return !(verdict & VERDICT_ENDS_CALL);
}

void hear_guard_out(GuardListener *listener)
{
    int *socket = &listener->call->guard.socket;
    while (*socket >= 0 && poll(&(struct pollfd){*socket, POLLIN}, 1, 0) > 0)
        hear_guard(listener);
}
