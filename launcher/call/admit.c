#include "call/admit.h"

#include "audit/journal/decisions.h"
#include "call/planner.h"
#include "call/recording.h"
#include "call/secrets.h"
#include "policy/gates/asking.h"
#include "policy/gates/gate.h"
#include "policy/manifest/cache.h"
#include "policy/plan/make.h"
#include "sandbox/client/signals.h"

static bool load_manifest(Call *call, Error *error)
{
    Result *result = call->result;
    const char *path;
    if (call->host->manifest) {
        call->manifest = *call->host->manifest;
        call->manifest.arena = (Arena){0}; /* which stays its owner's */
        json_incref(call->manifest.schemas);
        return true;
    }
    if (!manifest_locate(call->host->manifest_path, &path, error))
        return false;
    /* What a sidecar's server has stored must not say what root runs. */
    const char *cache = getuid() == geteuid() ? call->state_folder : NULL;
    bool is_valid = manifest_load_cached(&call->manifest, path, cache, call->request->tool, error);
    result->problems = problem_lines(&result->arena, &call->manifest.problems, path);
    return is_valid;
}

static PlanRequest plan_request(const Call *call)
{
    const SidecarSettings *sidecar = &call->host->sidecar;
    PlanRequest request = request_for_plan(call->request);
    request.agent = call->admission.who.names.agent;
    request.allow_missing = call->host->allow_missing;
    request.is_observed = call->observer;
    request.opens_network = call->observer && call->observer->opens_network;
    if (sidecar->socket)
        request.sidecar = (SidecarTerms){sidecar->socket, call->caller.uid, sidecar->tool_account,
                                         sidecar->tool_account->name ? sidecar->uid : 0};
    return request;
}

/* What the agent has read is weighed only after the plan is made. */
static bool may_need_approval(const Call *call)
{
    bool may = call->admission.consent.reasons.count || call->manifest.sequence_rules.count;
    for_each(source, call->manifest.sources)
        may |= source->untrusted.value != 0;
    return may;
}

bool make_plan(Call *call, Layout layout, Error *error)
{
    PlanInput input = {&call->manifest,
                       call->admission.tool,
                       plan_request(call),
                       call->admission.arguments.exact,
                       call->result->id.text,
                       call->state_folder,
                       layout,
                       .withheld = call->admission.scope.withheld,
                       .arguments_text = call->admission.arguments.text,
                       .shown_arguments = call->admission.redaction.shown_arguments};
    plan_free(&call->plan);
    Arena *arena = &call->result->arena;
    if (monitor_trusts(&call->sandbox.monitor->own))
        return plan_make(&call->plan, arena, &input, error);
    input.finds_named_files = may_need_approval(call);
    return plan_for_sidecar(&call->sandbox, &call->plan, arena, &input, call->request->arguments,
                            error);
}

static bool pass_gates(Call *call, Error *error)
{
    Admission *admission = &call->admission;
    admission->input.manifest = &call->manifest;
    admission->plan = &call->plan;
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
    scrub_request(call, admission->consent.approval.request);
    if (!accounting_ask(admission, &asked, error))
        return false;
    if (asked.id)
        append(call, record_approval(call->caller, "ask", &asked), true);
    if (!journal_works(call, error) || !store_commit(&call->store, error))
        return false;
    store_close(&call->store);
    if (!asked.id)
        return true;
    admission->consent.approval = asked;
    if (!approval_notify(&call->manifest, &asked, &untold))
        error_add(error, "%s", untold.message);
    return true;
}

static bool await_answer(Call *call, Error *error)
{
    const char *id = call->admission.consent.approval.id;
    const Request *request = call->request;
    const ReplyRoute *route = call->route;
    Pause pause = pause_for(request->wait_ms);
    pause.link = route->link;
    error_add(error,
              "A person can see it with `reach approvals show %s`; once they have approved, "
              "make the identical call again",
              id);
    if (request->wait_ms && !request->only_checks && route->announce_wait)
        route->announce_wait(route->context, id);
    return !request->only_checks && approval_await(call->state_folder, id, pause);
}

/* A signal ends the wait and not the launcher, so that the call still goes on record. */
static bool ask_a_person(Call *call, Error *error)
{
    bool is_queued = call->admission.consent.approval.id;
    if (!is_queued && call->request->only_checks) {
        error_add(error, "Without --check, the call would ask for it");
        return false;
    }
    sandbox_close(&call->sandbox, false);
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
    Request *approved = arena_alloc(&call->result->arena, sizeof *approved);
    GateInput again = call->admission.input;
    *approved = *call->request;
    approved->names = call->admission.who.names;
    approved->approval = call->admission.consent.approval.id;
    again.manifest = NULL;
    again.request = approved;
    admission_free(&call->admission);
    call->admission = admission_begin(again);
    manifest_free(&call->manifest);
    call->manifest = (Manifest){0};
    call->has_secrets = false;
    return load_manifest(call, error) && pass_gates(call, error);
}
