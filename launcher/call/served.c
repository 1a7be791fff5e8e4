#include "call/served.h"

#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/pause.h"
#include "call/host_notes.h"
#include "call/launch.h"
#include "call/mcp/results.h"
#include "call/recording.h"
#include "call/resident.h"
#include "call/residents.h"
#include "call/server_life.h"
#include "call/server_requests.h"
#include "call/triggers.h"
#include "output/outcome.h"
#include "output/redact.h"
#include "policy/manifest/lock.h"

enum {
    START_MS = 70000, /* which a call may wait for its turn, beyond its own timeout */
    EXIT_MS = 300,
    MOST_STARTS = 3,
    MOST_ROUNDS = 10,
    CANCEL_MS = 1000, /* for a server to show that it has heard */
};

typedef struct {
    Call *call;
    const Tool *tool;
    Conversation conversation;
    int resident;
    int signals;
    json_t *facts;
    unsigned sendings; /* more than one where the server has asked for input */
    Reason ended_for;  /* by the launcher */
} Loan;

static uint64_t deadline_after(uint64_t timeout_ms, uint64_t more_ms)
{
    return timeout_ms ? monotonic_us() + (timeout_ms + more_ms) * 1000 : UINT64_MAX;
}

static bool is_cancelled(const Loan *loan, const struct pollfd others[MOST_OTHERS])
{
    Link *link = loan->call->route->link;
    return others[0].revents ||
           (others[1].revents &&
            (link_is_closed(link) || signal_is_ending(link_take_signal(link) & ~LINK_TO_GROUP)));
}

static bool await_turn(const Loan *loan, uint64_t deadline_us, Error *error)
{
    while (monotonic_us() < deadline_us) {
        struct pollfd events[] = {{loan->signals, POLLIN},
                                  link_pollfd(loan->call->route->link),
                                  {loan->resident, POLLIN}};
        poll(events, COUNT(events), ms_until(deadline_us));
        if (events[2].revents)
            return true;
        if (is_cancelled(loan, events))
            return fail(error, REASON_CANCELLED,
                        "the caller cancelled the call before it was sent");
    }
    return fail_at(error, REASON_SERVER_FAILED, loan->tool->line,
                   "the server %s was busy with other calls, and this one was not sent; call again",
                   loan->tool->served.server.text);
}

static void take_loan(Loan *loan, Message *message)
{
    Call *call = loan->call;
    Result *result = call->result;
    const json_t *facts = loan->facts = json_loadb(message->data.data, message->data.size, 0, NULL);
    const int pipes[] = {message_take_fd(message, LENT_INPUT),
                         message_take_fd(message, LENT_OUTPUT),
                         message_take_fd(message, LENT_ERRORS)};
    call->sandbox.socket = message_take_fd(message, LENT_SANDBOX);
    call->guard.socket = message_take_fd(message, LENT_GUARD);
    result->requests.is_guarded = json_flag_at(facts, "guarded");
    result->enforcer = arena_copy(&result->arena, json_text_at(facts, "enforcer"));
    call->enforcer = equal(result->enforcer, "ebpf") ? ENFORCER_EBPF : ENFORCER_LANDLOCK;
    for (int promise = 0; promise < PROMISE_COUNT; promise++) {
        const char *by = json_string_at(json_object_get(facts, "protections"),
                                        word_name(PROMISE_WORDS, promise));
        result->protections.by[promise] = by ? arena_copy(&result->arena, by) : NULL;
    }
    if (tool_limits(loan->tool).timeout.value)
        result->protections.by[PROMISE_TIMEOUT] = "timer";
    result->server =
        json_pack("{ss ss sb sb}", "name", loan->tool->served.server.text, "reach_id",
                  json_text_at(facts, "reach_id"), "started", json_flag_at(facts, "started"),
                  "shared", loan->tool->served.is_shared);
    if (loan->tool->served.is_remote)
        json_object_update_new(result->server,
                               json_pack("{sb ss}", "remote", true, "level_held_by", "server"));
    conversation_open(&loan->conversation, call, pipes);
    loan->conversation.is_modern = json_flag_at(facts, "modern");
    buffer_add_text(&loan->conversation.received, message_text(message, 0) ?: "");
    buffer_add_text(&loan->conversation.unsent, message_text(message, 1) ?: "");
}

/* A resident that ends has sent nothing of the calls that waited for it, so they try the next. */
static bool borrow(Loan *loan, Error *error)
{
    Call *call = loan->call;
    uint64_t deadline_us = deadline_after(tool_limits(loan->tool).timeout.value, START_MS);
    unsigned starts = 0;
    sandbox_close(&call->sandbox, false);
    for (Pause pause = pause_for(START_MS); starts < MOST_STARTS; pause_take(&pause)) {
        replace_fd(&loan->resident, residents_connect(call, &starts, error));
        if (loan->resident < 0)
            return false;
        message_send(loan->resident,
                     &(Message){MESSAGE_TURN,
                                .texts = TEXTS(call->result->id.text, call->request->traceparent,
                                               loan->tool->served.name.text)});
        SCOPED(message_free) Message reply = {0};
        if (!await_turn(loan, deadline_us, error))
            return false;
        if (pause.is_interrupted)
            return fail(error, REASON_CANCELLED,
                        "the caller cancelled the call before it was sent");
        if (!message_receive(loan->resident, &reply))
            continue;
        if (reply.kind == MESSAGE_FAILED)
            *error = reply.error;
        else
            take_loan(loan, &reply);
        return reply.kind != MESSAGE_FAILED;
    }
    const char *server = loan->tool->served.server.text;
    return fail_at(error, REASON_SERVER_FAILED, loan->tool->line,
                   "the server %s has started %d times and ended before it took the call; the "
                   "journal has why, in the calls of server:%s",
                   server, MOST_STARTS, server);
}

static bool check_unchanged(const Loan *loan, Error *error)
{
    const Served *served = &loan->tool->served;
    const char *digest = json_string_at(loan->facts, "digest");
    return !served->digest || equal(served->digest, digest ?: "") ||
           fail_at(error, REASON_TOOL_CHANGED, served->name.line,
                   "the server %s %s `%s`; see how with `reach drift`, and accept that with `reach "
                   "lock`",
                   served->server.text, digest ? "has changed its tool" : "no longer has the tool",
                   served->name.text);
}

/* Takes `more`, which has further parameters. */
static void send_call(Loan *loan, json_t *more)
{
    const Call *call = loan->call;
    const char *id = call->result->id.text;
    const char *name = loan->tool->served.name.text;
    const CallArguments *arguments = &call->admission.arguments;
    json_t *meta =
        json_pack("{ss ss* ss*}", "reach/id", id, "traceparent", call->request->traceparent,
                  "progressToken", call->route->report_progress ? id : NULL);
    ServerRequest request = {id, "tools/call", json_pack("{ss}", "name", name),
                             arguments->text.data ?: "{}"};
    if (is_server_method(name)) {
        json_decref(request.params);
        request = (ServerRequest){id, name, json_copy(arguments->complete) ?: json_object()};
    }
    json_object_update_new(request.params, more);
    json_object_set_new(request.params, "_meta", meta);
    conversation_ask(&loan->conversation, request);
    loan->sendings++;
}

/* What a process that may write has begun would else go on in a later call. A shared one has state
 * to keep, and its tools are all alike. */
static void cancel(Loan *loan, Reason reason)
{
    Conversation *conversation = &loan->conversation;
    loan->ended_for = reason;
    conversation_tell(conversation, "notifications/cancelled",
                      json_pack("{ss ss}", "requestId", conversation->awaited, "reason",
                                reason_info(reason)->name));
    conversation_ask(conversation, (ServerRequest){"reach-ping", "ping", json_object()});
    bool has_heard =
        conversation_wait(conversation, NULL, 0, deadline_after(CANCEL_MS, 0)) == HEARD_REPLY;
    server_message_free(&conversation->reply);
    if (!has_heard || reason != REASON_CANCELLED ||
        !(tool_is_harmless(loan->tool) || loan->tool->served.is_shared))
        conversation_end(conversation, 0);
}

/* In revision 2026-07-28 a server asks by a result, and wants the call again with the answers. */
static json_t *answers_for(Loan *loan)
{
    Conversation *conversation = &loan->conversation;
    json_t *result = json_object_get(conversation->reply.whole, "result");
    if (!conversation->is_modern || !equal(json_text_at(result, "resultType"), "input_required"))
        return NULL;
    SCOPED_JSON json_t *responses = json_object();
    const char *key;
    json_t *request;
    json_object_foreach(json_object_get(result, "inputRequests"), key, request) {
        SCOPED_JSON json_t *answer =
            server_request_answer(loan->call, request, &conversation->asked_us);
        if (json_object_set(responses, key, json_object_get(answer, "result")) < 0)
            return NULL;
    }
    return json_pack("{sO sO*}", "inputResponses", responses, "requestState",
                     json_object_get(result, "requestState"));
}

/* The time that the client takes over a request is not the server's. */
static void await_reply(Loan *loan)
{
    Conversation *conversation = &loan->conversation;
    uint64_t deadline_us = deadline_after(tool_limits(loan->tool).timeout.value, 0);
    for (;;) {
        struct pollfd others[] = {{loan->signals, POLLIN}, link_pollfd(loan->call->route->link)};
        Heard heard = conversation_wait(conversation, others, COUNT(others), deadline_us);
        json_t *answers =
            heard == HEARD_REPLY && loan->sendings <= MOST_ROUNDS ? answers_for(loan) : NULL;
        deadline_us += deadline_us < UINT64_MAX ? conversation->asked_us : 0;
        conversation->asked_us = 0;
        if (answers)
            send_call(loan, answers);
        else if (heard == HEARD_NOTHING && monotonic_us() >= deadline_us)
            return cancel(loan, REASON_TIMEOUT);
        else if (heard == HEARD_OTHER && is_cancelled(loan, others))
            return cancel(loan, REASON_CANCELLED);
        else if (heard != HEARD_OTHER && heard != HEARD_NOTHING)
            return;
    }
}

static void capture_text(Call *call, size_t stream, const Buffer *text)
{
    Capture *capture = &call->captures[stream];
    *capture = (Capture){-1, -1, SIZE_MAX, {&call->secrets}};
    scrub_more(&capture->scrub, buffer_text(text), text->size, &capture->kept);
    scrub_end(&capture->scrub, &capture->kept);
    capture->total = capture->kept.size;
    if (triggers_need_copy(call)) {
        capture->copy_limit = MOST_KEPT_BYTES;
        buffer_add(&capture->copy, buffer_text(&capture->kept),
                   capture->total < MOST_KEPT_BYTES ? capture->total : MOST_KEPT_BYTES);
    }
}

/* A view and a schema are for JSON, so they get the structured content where there is any. */
static void take_output(Loan *loan)
{
    Call *call = loan->call;
    Reply *reply = &call->result->reply;
    const OutputRules *rules = &loan->tool->output;
    SCOPED(server_output_free)
    ServerOutput output = server_output_of(&loan->conversation.reply,
                                           !is_server_method(loan->tool->served.name.text));
    if (output.structured.size &&
        (output_is_filtered(rules) || !(output.text.size + output.attachments.size)))
        buffer_move(&output.text, &output.structured);
    buffer_move(&reply->structured.text, &output.structured);
    buffer_move(&reply->attachments.text, &output.attachments);
    reply->structured.form = reply->attachments.form = FORM_VALUE;
    if (call->secrets.count)
        reply_redact(reply, &call->secrets);
    capture_text(call, 0, &output.text);
    call->result->ending.wait_status = W_EXITCODE(output.is_error, 0);
}

/* Returns whether the server had exited by itself. */
static bool give_back(Loan *loan)
{
    Conversation *conversation = &loan->conversation;
    const Summary *summary = &loan->call->follower.summary;
    if (!conversation->fault &&
        conversation_turn(conversation, json_text_at(loan->facts, "reach_id"), NULL)) {
        message_send(
            loan->resident,
            &(Message){MESSAGE_DONE, conversation->has_changed,
                       .texts = TEXTS(buffer_text(&conversation->received) + conversation->used,
                                      buffer_text(&conversation->unsent))});
        return false;
    }
    bool is_leaving = starts_with(conversation->fault ?: "", "has closed");
    bool has_exited = conversation_end(conversation, is_leaving ? EXIT_MS : 0);
    message_send(loan->resident, &(Message){MESSAGE_ENDED, .summary = *summary});
    return has_exited;
}

static void explain_silence(Loan *loan, bool has_exited)
{
    Call *call = loan->call;
    Result *result = call->result;
    bool is_harmless = tool_is_harmless(loan->tool);
    const char *sentence = arena_format(
        &result->arena,
        "the server %s %s before it answered, and is started again for the next call; %s",
        loan->tool->served.server.text,
        server_ending(&result->arena, &loan->conversation, has_exited),
        is_harmless ? "call again" : "check what it had done before you call it again");
    capture_text(call, 1, &loan->conversation.errors);
    if (result->outcome.reason)
        return;
    error_set(&result->outcome, is_harmless ? REASON_SERVER_FAILED : REASON_OUTCOME_UNKNOWN,
              loan->conversation.server->line, "%s", sentence);
}

static void explain_remote_fault(Loan *loan)
{
    Call *call = loan->call;
    const Conversation *conversation = &loan->conversation;
    call->has_acted = !conversation->was_turned_away || loan->sendings > 1;
    bool is_unknown = call->has_acted && !tool_is_harmless(loan->tool);
    capture_text(call, 1, &conversation->errors);
    if (!call->result->outcome.reason)
        error_set(
            &call->result->outcome, is_unknown ? REASON_OUTCOME_UNKNOWN : REASON_SERVER_FAILED,
            conversation->server->url.line, "the server %s %s%s", conversation->server->name.text,
            conversation->fault,
            is_unknown ? ". The call may have run, so check that before you call it again" : "");
}

static void run_call(Loan *loan)
{
    Call *call = loan->call;
    Result *result = call->result;
    const Conversation *conversation = &loan->conversation;
    const Summary *summary = &call->follower.summary;
    result->has_executed = call->has_acted = true;
    result->attempts = 1;
    conversation_thaw(conversation);
    send_call(loan, json_object());
    await_reply(loan);
    if ((result->has_ending = conversation->reply.whole))
        take_output(loan);
    bool has_exited = give_back(loan);
    result->ending.limit = summary->ending.limit ?: summary->limit ?: loan->ended_for
                           ?: conversation->has_flooded ? REASON_OUTPUT_TOO_LARGE : REASON_OK;
    Limits limits = tool_limits(loan->tool);
    outcome_decide(result, &call->plan.declared, &limits, &loan->tool->output,
                   result->ending.limit);
    if (conversation->is_remote_fault && !loan->ended_for)
        explain_remote_fault(loan);
    else if (!result->has_ending && !loan->ended_for)
        explain_silence(loan, has_exited);
    if (json_flag_at(loan->facts, "started") && json_count_at(loan->facts, "violations"))
        error_add(&result->outcome,
                  "The server went beyond its plan as it started, which is on record under %s",
                  json_text_at(loan->facts, "reach_id"));
}

static void loan_free(Loan *loan)
{
    conversation_close(&loan->conversation);
    close_fd(&loan->resident);
    close_fd(&loan->signals);
    close_fd(&loan->call->sandbox.socket);
    json_decref(loan->facts);
}

bool call_server(Call *call, Error *error)
{
    sigset_t ending = pause_ending_signals();
    SCOPED(loan_free)
    Loan loan = {call, call->admission.tool, .resident = -1,
                 .signals = signalfd(-1, &ending, SFD_CLOEXEC)};
    if (!borrow(&loan, error))
        return false;
    /* clang-format off */
    bool may_run = check_unchanged(&loan, error) &&
                   note_resources(call, error) &&
                   give_up_privilege(call, error) &&
                   record_the_start(call, error) &&
                   accounting_begin(&call->admission, error);
    /* clang-format on */
    if (may_run)
        run_call(&loan);
    else
        give_back(&loan);
    return may_run;
}
