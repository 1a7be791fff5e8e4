/* Puts a case through the gates and the plan, as a call would go. */
#include "policy/gates/cases.h"
#include "policy/gates/gate.h"
#include "policy/gates/ledger.h"

/* The plan denies a value that would become an option, and a program that is not the pinned one.
 * What this host lacks for it is no concern of a case. */
static bool plan_admits(const Admission *admission, Error *error)
{
    SCOPED(plan_free) Plan plan = {0};
    Problems faults = {admission->arena};
    PlanInput input = {admission->manifest,
                       admission->tool,
                       request_for_plan(admission->request),
                       admission->exact_arguments,
                       admission->reach_id,
                       "/nonexistent",
                       LAYOUT_NAMESPACES,
                       &faults,
                       .stops_at_command = true};
    return plan_make(&plan, admission->arena, &input, error) || !error_is_denial(error);
}

/* Returns whether it has been approved, and is to be made again. */
static bool make_call(Request request, const Case *rehearsed, const Manifest *manifest,
                      Store *store, Error *outcome)
{
    SCOPED(admission_free)
    Admission admission = {store->arena, manifest, &request, store, "REACH_ID"};
    if (gates_screen(&admission, outcome) && plan_admits(&admission, outcome) &&
        gates_admit(&admission, outcome)) {
        *outcome = (Error){REASON_OK};
        snprintf(outcome->name, sizeof outcome->name, "%s", admission.answered ?: "");
        Effect effect_of_failure = tool_is_harmless(admission.tool) ? EFFECT_NONE : EFFECT_UNKNOWN;
        Settlement settlement = admission.answered ? (Settlement){FATE_ANSWERED}
                                : rehearsed->tool_fails
                                    ? (Settlement){FATE_FAILED, effect_of_failure}
                                    : (Settlement){FATE_SUCCEEDED, EFFECT_DONE};
        ledger_settle(&admission, &settlement, outcome);
    } else if (error_is_denial(outcome)) {
        ledger_count_denial(&admission, outcome);
    } else if (outcome->reason == REASON_REQUIRES_APPROVAL) {
        Approval asked = {0};
        store_begin(store, STORE_WRITES);
        if (!admission.approval.id && !ledger_ask(&admission, &asked, outcome))
            return false;
        Approval *approval = asked.id ? &asked : &admission.approval;
        approval->state = rehearsed->is_approved ? APPROVAL_APPROVED : APPROVAL_PENDING;
        approval_save(store, approval);
        return store_commit(store, outcome) && rehearsed->is_approved;
    }
    return false;
}

void case_rehearse(const Case *rehearsed, const Manifest *manifest, Store *store, Error *outcome)
{
    Request request = rehearsed->request;
    store->now_ms += rehearsed->after_ms;
    if (rehearsed->stage) {
        const char **id = &request.identity.session;
        *id = *id ?: arena_copy(store->arena, digest_random().hex);
        store_begin(store, STORE_WRITES);
        Session session = session_load(store, *id, manifest->session.idle_expiry.value);
        if (stage_of(manifest, &session) != manifest_stage(manifest, rehearsed->stage))
            session.denials = 0;
        session.stage = rehearsed->stage;
        session_save(store, &session);
        store_commit(store, outcome);
    }
    Arena *lasting = store->arena;
    for (uint64_t i = 0; i < rehearsed->times; i++) {
        SCOPED(arena_free) Arena arena = {0};
        store->arena = &arena;
        if (make_call(request, rehearsed, manifest, store, outcome))
            make_call(request, rehearsed, manifest, store, outcome);
        json_array_clear(store->results);
        store->arena = lasting;
    }
}
