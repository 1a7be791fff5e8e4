/* From the request to a plan that has passed the gates. */
#include "audit/records.h"
#include "call/parts.h"
#include "gate/answer.h"
#include "gate/gate.h"
#include "state/parsed.h"
#include "watch/signals.h"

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
                       &call->request,
                       call->admission.arguments,
                       call->result->id.text,
                       call->state_folder,
                       layout,
                       .withheld = call->admission.withheld,
                       .skips_names = call->sandbox.is_ahead,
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

/* A signal ends the wait and not the launcher, so that the call still goes on record. */
static bool ask_a_person(Call *call, Error *error)
{
    const Approval *approval = &call->admission.approval;
    const Request *request = &call->request;
    Pause pause = pause_for(request->wait_ms);
    Error untold;
    pause.link = request->link;
    dismiss_standby(call);
    signals_block(&call->signals);
    if (call->admission.has_asked) {
        append(call, record_approval("ask", approval), false);
        if (!answer_invite(&call->manifest, approval, &untold))
            error_add(error, "%s", untold.message);
    }
    if (request->wait_ms && request->recipient.announce_wait)
        request->recipient.announce_wait(request->recipient.context, approval->id);
    bool is_answered = answer_await(call->state_folder, approval->id, pause);
    signals_restore(&call->signals);
    return is_answered;
}

/* Any gate may have closed while a person made up their mind, and the manifest may have changed. */
bool admit(Call *call, Error *error)
{
    if (load_manifest(call, error) && pass_gates(call, error))
        return true;
    if (error->reason != REASON_REQUIRES_APPROVAL || call->request.only_checks ||
        !ask_a_person(call, error))
        return false;
    call->request.approval = call->admission.approval.id;
    admission_free(&call->admission);
    manifest_free(&call->manifest);
    call->manifest = (Manifest){0};
    return load_manifest(call, error) && pass_gates(call, error);
}
