#include "call/builtin.h"

#include "audit/journal/decisions.h"
#include "call/recording.h"
#include "policy/gates/access.h"
#include "policy/gates/asking.h"
#include "policy/gates/binding.h"
#include "policy/gates/builtins.h"
#include "policy/gates/narrowing.h"
#include "policy/gates/progress.h"

static const json_t *arguments_of(const Call *call)
{
    return call->admission.arguments.given;
}

/* The schema takes 5.0 for an integer too. */
static uint64_t number_at(const json_t *arguments, const char *key)
{
    return (uint64_t)json_number_value(json_object_get(arguments, key));
}

/* The token and the session are read again, now that nobody else can change them. */
static bool begin_change(Call *call, Builtin builtin, Error *error)
{
    Admission *admission = &call->admission;
    store_begin(&call->store, call->request->only_checks ? STORE_READS : STORE_WRITES_DURABLY);
    return gate_token(&admission->input, &admission->who, error) &&
           gate_session(&admission->input, &admission->who, error) &&
           builtin_admits(admission, builtin, error);
}

/* Takes the record. No change is made that the journal does not have. */
static bool commit(Call *call, json_t *record, Error *error)
{
    SCOPED_JSON json_t *owned = record;
    json_object_set_new(record, "call", json_string(call->result->id.text));
    names_add_to(record, &call->admission.who.names, 0, BOUND_NAME_COUNT);
    bool is_done = decision_commit(&call->store, json_incref(record), error);
    store_close(&call->store);
    return is_done;
}

static const char *without_secrets(Call *call, const char *text)
{
    Arena *arena = &call->result->arena;
    return text ? scrub_text(&call->admission.redaction.unrecorded, arena,
                             scrub_text(&call->secrets, arena, text))
                : NULL;
}

static bool wait_for_decision(Call *call, const char *approval_id, uint64_t wait_ms)
{
    const ReplyRoute *route = call->route;
    Pause pause = pause_for(wait_ms);
    pause.link = route->link;
    store_close(&call->store);
    if (wait_ms && route->announce_wait)
        route->announce_wait(route->context, approval_id);
    return approval_await(call->state_folder, approval_id, pause);
}

static bool await_grant(Call *call, const Extension *extension, bool has_asked, Error *error)
{
    Approval *approval = &call->admission.consent.approval;
    Error untold = {0};
    if (has_asked && !commit(call, record_approval(call->caller, "ask", approval), error)) {
        *approval = (Approval){0};
        return false;
    }
    if (has_asked)
        approval_notify(&call->manifest, approval, &untold);
    if (approval->state == APPROVAL_PENDING &&
        wait_for_decision(call, approval->id, call->request->wait_ms)) {
        store_begin(&call->store, STORE_READS);
        *approval = approval_by_id(&call->store, approval->id);
    }
    const char *why = json_text_at(approval->decision, "decision_reason");
    switch (approval->state) {
    case APPROVAL_USED:
        return true;
    case APPROVAL_PENDING:
        error_set(error, REASON_REQUIRES_APPROVAL, 0,
                  "a person has to grant the %s %s. They can see it with `reach approvals show %s`",
                  extension->kind, extension->name, approval->id);
        if (untold.reason)
            error_add(error, "%s", untold.message);
        return false;
    case APPROVAL_DENIED:
        return fail(error, REASON_APPROVAL_INVALID,
                    "%.200s has denied this request%s%.1000s; do not make it again",
                    json_text_at(approval->decision, "decided_by"), *why ? ": " : "", why);
    default:
        return fail(error, REASON_APPROVAL_INVALID, "the request is %s; ask again if you need it",
                    word_name(APPROVAL_WORDS, (int)approval->state));
    }
}

static bool request_access(Call *call, Error *error)
{
    Admission *admission = &call->admission;
    Approval *approval = &admission->consent.approval;
    Extension extension;
    bool has_it = false;
    bool has_asked = false;
    if (!access_read_request(admission, &extension, &has_it, error))
        return false;
    if (call->request->only_checks)
        return true;
    extension.reason = without_secrets(call, extension.reason);
    call->builtin_answer = json_pack("{sb ss}", "granted", true, extension.kind, extension.name);
    if (has_it)
        return true;
    if (!extension_ask(&call->store, &call->manifest, &admission->who.session, extension, approval,
                       &has_asked, error))
        return false;
    if (approval->id)
        return await_grant(call, &extension, has_asked, error);
    return commit(call,
                  record_decision(call->caller, "extend",
                                  json_pack("{ss s[s]}", extension.kind, extension.name, "why",
                                            extension.reason)),
                  error);
}

static bool next_stage(Call *call, Error *error)
{
    Session *session = &call->admission.who.session;
    const char *reason = without_secrets(call, json_string_at(arguments_of(call), "reason"));
    if (call->request->only_checks)
        return progress_may_move(call->store.arena, &call->manifest, session, &(const Stage *){0},
                                 error);
    if (!progress_move(&call->store, &call->manifest, session, NULL, error))
        return false;
    Strings tools = {0};
    AvailableTools available = gates_available_tools(&call->admission, &(Error){0});
    for_each(entry, available)
        list_add(call->store.arena, &tools, entry->tool->name.text);
    call->builtin_answer =
        json_pack("{ss so}", "stage", session->stage, "tools", json_names(tools));
    return commit(
        call,
        record_decision(call->caller, "stage",
                        json_pack("{ss ss*}", "stage", session->stage, "decision_reason", reason)),
        error);
}

static bool delegate(Call *call, Error *error)
{
    const json_t *arguments = arguments_of(call);
    Store *store = &call->store;
    Session *session = &call->admission.who.session;
    Token token = {.calls = number_at(arguments, "calls")};
    if (!narrow_own_rights(&call->admission, &token, number_at(arguments, "ttl_s") * 1000, error))
        return false;
    if (call->request->only_checks)
        return true;
    /* Were the session to lapse first, the token would open that of whoever took its ID next. */
    if (session->id && session->expires_ms < token.expires_ms) {
        session->expires_ms = token.expires_ms;
        session_save(store, session);
    }
    const char *secret = token_issue(store, &token);
    SCOPED_JSON json_t *described =
        token_json(store->arena, token_by_id(store, token.id), store_now(store));
    call->builtin_answer = json_pack("{ss ss ss}", "token", secret, "token_id", token.id, "expires",
                                     json_text_at(described, "expires"));
    json_object_del(described, "arguments"); /* the call's own record has them, redacted */
    return commit(call, record_decision(call->caller, "issue", json_incref(described)), error);
}

static const char *step_after(const Approval *approval)
{
    switch (approval->state) {
    case APPROVAL_PENDING:
        return "Nobody has decided yet. Tell the user, and go on with other work.";
    case APPROVAL_APPROVED:
        return "Make the identical call again. It will run, once.";
    case APPROVAL_USED:
        return approval_is_extension(approval) ? "The session has been granted this."
                                               : "The call has been made. Do not repeat it.";
    case APPROVAL_DENIED:
        return "Do not ask for this again. Tell the user.";
    default:
        return "Nothing has run. Make the call again, to ask anew.";
    }
}

static bool call_status(Call *call, Error *error)
{
    static const char *const SHOWN[] = {"approval_id", "state",   "kind",       "tool",
                                        "source",      "expires", "decided_by", "decision_reason"};
    Store *store = &call->store;
    const char *id = json_string_at(arguments_of(call), "approval_id");
    const char *reach_id = json_string_at(arguments_of(call), "reach_id");
    uint64_t wait_ms = number_at(arguments_of(call), "wait_s") * 1000;
    if (!id == !reach_id)
        return fail(error, REASON_USAGE, "give either `approval_id` or `reach_id`, and not both");
    Approval approval = id ? approval_by_id(store, id) : approval_by_call(store, reach_id);
    if (!approval.id || !binding_is_callers(&call->admission, &approval))
        return fail(error, REASON_USAGE,
                    "no request of yours has the ID `%.80s`; give the `approval_id` of a result "
                    "that was pending_approval",
                    id ?: reach_id);
    if (approval.state == APPROVAL_PENDING && !call->request->only_checks &&
        wait_for_decision(call, approval.id, wait_ms))
        approval = approval_by_id(store, approval.id);
    if (!store_works(store, error) || !approval.id)
        return false;
    SCOPED_JSON json_t *whole = approval_json(&approval);
    call->builtin_answer = json_pack("{ss}", "next_step", step_after(&approval));
    for (size_t i = 0; i < COUNT(SHOWN); i++)
        json_object_set(call->builtin_answer, SHOWN[i], json_object_get(whole, SHOWN[i]));
    return true;
}

static bool (*const RUNNERS[BUILTIN_COUNT])(Call *call, Error *error) = {
    [BUILTIN_REQUEST_ACCESS] = request_access,
    [BUILTIN_NEXT_STAGE] = next_stage,
    [BUILTIN_DELEGATE] = delegate,
    [BUILTIN_CALL_STATUS] = call_status,
};

/* A model in strict mode sends null for an argument that it wants to leave out. */
static void drop_nulls(json_t *arguments)
{
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(arguments, next, key, value)
    {
        if (json_is_null(value))
            json_object_del(arguments, key);
    }
}

void builtin_serve(Call *call, Error *outcome)
{
    Admission *admission = &call->admission;
    Builtin builtin = builtin_named(&call->manifest, call->request->tool);
    if (builtin == BUILTIN_COUNT || call->request->is_trial)
        return;
    sandbox_close(&call->sandbox, false);
    drop_nulls(admission->arguments.given);
    bool is_done = (!call->request->command.count ||
                    fail(outcome, REASON_USAGE, "%s runs no command; leave out `--` and the rest",
                         BUILTIN_NAMES[builtin])) &&
                   journal_works(call, outcome) &&
                   (builtin == BUILTIN_CALL_STATUS ? builtin_admits(admission, builtin, outcome)
                                                   : begin_change(call, builtin, outcome)) &&
                   RUNNERS[builtin](call, outcome);
    is_done = store_works(&call->store, outcome) && is_done;
    store_close(&call->store);
    admission->input.log->refused_by = is_done ? NULL : GATE_BUILTIN;
    if (is_done)
        *outcome = (Error){0};
}

void builtin_hand_over(Call *call)
{
    SCOPED_JSON json_t *answer = call->builtin_answer;
    Reply *reply = &call->result->reply;
    if (!answer || call->result->outcome.reason != REASON_OK)
        return;
    buffer_add_json(&reply->output.text, answer);
    body_classify(&reply->output);
    reply->is_gathered = true;
}
