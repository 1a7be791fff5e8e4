/* From the request to a plan that has passed the gates. */
#include "audit/journal/records.h"
#include "call/parts.h"
#include "policy/gates/answer.h"
#include "policy/gates/gate.h"
#include "sandbox/supervisor/signals.h"
#include "state/parsed.h"

static bool load_manifest(Call *call, Error *error)
{
    Result *result = call->result;
    const char *path;
    if (call->request.loaded) {
        call->manifest = *call->request.loaded;
        call->manifest.arena = (Arena){0}; /* which stays its owner's */
        json_incref(call->manifest.schemas);
        return true;
    }
    if (!manifest_locate(call->request.manifest, &path, error))
        return false;
    bool is_valid =
        parsed_load(&call->manifest, path, call->state_folder, call->request.tool, error);
    result->problems = problem_lines(&result->arena, &call->manifest.problems, path);
    return is_valid;
}

bool make_plan(Call *call, Layout layout, Error *error)
{
    PlanInput input = {&call->manifest,
                       call->admission.tool,
                       request_for_plan(&call->request),
                       call->admission.exact_arguments,
                       call->result->id.text,
                       call->state_folder,
                       layout,
                       .withheld = call->admission.withheld,
                       .arguments_text = call->admission.arguments_text,
                       .shown_arguments = call->admission.shown_arguments};
    plan_free(&call->plan);
    return plan_make(&call->plan, &call->result->arena, &input, error);
}

static bool pass_gates(Call *call, Error *error)
{
    Admission *admission = &call->admission;
    *admission = (Admission){&call->result->arena, &call->manifest,       &call->request,
                             &call->store,         call->result->id.text, .plan = &call->plan};
    /* clang-format off */
    return gates_screen(admission, error) &&
           journal_works(call, error) &&
           make_plan(call, LAYOUT_NAMESPACES, error) &&
           gates_admit(admission, error);
    /* clang-format on */
}

static void scrub_request(const Call *call, json_t *request)
{
    static const char *const SENT[] = {"arguments", "command", "files"};
    for (size_t i = 0; i < COUNT(SENT); i++)
        if (json_object_get(request, SENT[i]))
            json_object_set_new(request, SENT[i],
                                scrub_json(&call->secrets, json_object_get(request, SENT[i])));
}

/* The record comes first, so that nobody can approve what the journal does not have. */
static bool queue_request(Call *call, Error *error)
{
    Admission *admission = &call->admission;
    Approval asked;
    Error untold;
    if (may_hold_unfetched_secret(call) && !fetch_secrets(call, error))
        return false;
    seek_sent_secrets(call);
    scrub_request(call, admission->approval.request);
    if (!ledger_ask(admission, &asked, error))
        return false;
    if (asked.id)
        append(call, record_approval("ask", &asked), true);
    if (!journal_works(call, error) || !store_commit(&call->store, error))
        return false;
    store_close(&call->store);
    if (!asked.id)
        return true;
    admission->approval = asked;
    if (!answer_invite(&call->manifest, &asked, &untold))
        error_add(error, "%s", untold.message);
    return true;
}

static bool await_answer(Call *call, Error *error)
{
    const char *id = call->admission.approval.id;
    const Request *request = &call->request;
    Pause pause = pause_for(request->wait_ms);
    pause.link = request->link;
    error_add(error,
              "A person can see it with `reach approvals show %s`; once they have approved, "
              "make the identical call again",
              id);
    if (request->wait_ms && !request->only_checks && request->recipient.announce_wait)
        request->recipient.announce_wait(request->recipient.context, id);
    return !request->only_checks && answer_await(call->state_folder, id, pause);
}

/* A signal ends the wait and not the launcher, so that the call still goes on record. */
static bool ask_a_person(Call *call, Error *error)
{
    bool is_queued = call->admission.approval.id;
    if (!is_queued && call->request.only_checks) {
        error_add(error, "Without --check, the call would ask for it");
        return false;
    }
    signals_block(&call->signals);
    bool is_answered = (is_queued || queue_request(call, error)) && await_answer(call, error);
    store_close(&call->store);
    signals_restore(&call->signals);
    return is_answered;
}

/* Any gate may have closed while a person made up their mind, and the manifest may have changed. */
bool admit(Call *call, Error *error)
{
    if (load_manifest(call, error) && pass_gates(call, error))
        return true;
    if (error->reason != REASON_REQUIRES_APPROVAL || !ask_a_person(call, error))
        return false;
    call->request.approval = call->admission.approval.id;
    admission_free(&call->admission);
    manifest_free(&call->manifest);
    call->manifest = (Manifest){0};
    call->has_secrets = false;
    return load_manifest(call, error) && pass_gates(call, error);
}
