/* Puts a case through the gates and the plan, as a call would go. */
#include "policy/gates/accounting.h"
#include "policy/gates/cases.h"
#include "policy/gates/gate.h"
#include "policy/plan/make.h"

/* The plan denies a value that would become an option, and a program that is not the pinned one.
 * What this host lacks for it is no concern of a case. */
static bool plan_admits(const Admission *admission, Error *error)
{
    SCOPED(plan_free) Plan plan = {0};
    Problems faults = {admission->input.arena};
    PlanRequest request = request_for_plan(admission->input.request);
    request.agent = admission->who.names.agent;
    PlanInput input = {
        admission->input.manifest, admission->tool, request,           admission->arguments.exact,
        admission->input.reach_id, "/nonexistent",  LAYOUT_NAMESPACES, &faults,
        .stops_at_command = true};
    return plan_make(&plan, admission->input.arena, &input, error) || !error_is_denial(error);
}

/* Returns whether it has been approved, and is to be made again. */
static bool make_call(GateInput input, const Case *test, Error *outcome)
{
    Store *store = input.store;
    SCOPED(admission_free)
    Admission admission = admission_begin(input);
    if (gates_screen(&admission, outcome) && plan_admits(&admission, outcome) &&
        gates_admit(&admission, outcome)) {
        *outcome = (Error){REASON_OK};
        snprintf(outcome->name, sizeof outcome->name, "%s", admission.repeats.answered ?: "");
        Effect effect_of_failure = tool_is_harmless(admission.tool) ? EFFECT_NONE : EFFECT_UNKNOWN;
        Settlement settlement = admission.repeats.answered ? (Settlement){RUN_ANSWERED}
                                : test->tool_fails ? (Settlement){RUN_FAILED, effect_of_failure}
                                                   : (Settlement){RUN_SUCCEEDED, EFFECT_DONE};
        accounting_settle(&admission, &settlement, outcome);
    } else if (error_is_denial(outcome)) {
        accounting_count_denial(&admission, outcome);
    } else if (outcome->reason == REASON_REQUIRES_APPROVAL) {
        Approval asked = {0};
        store_begin(store, STORE_WRITES);
        if (!admission.consent.approval.id && !accounting_ask(&admission, &asked, outcome))
            return false;
        Approval *approval = asked.id ? &asked : &admission.consent.approval;
        approval->state = test->is_approved ? APPROVAL_APPROVED : APPROVAL_PENDING;
        approval_save(store, approval);
        return store_commit(store, outcome) && test->is_approved;
    }
    return false;
}

void case_dry_run(const Case *test, Caller caller, const Manifest *manifest, Store *store,
                  SqlReader sql_reader, Error *outcome)
{
    Request request = test->request;
    store->now_ms += test->after_ms;
    if (test->stage) {
        const char **id = &request.names.session;
        *id = *id ?: arena_copy(store->arena, digest_random().hex);
        store_begin(store, STORE_WRITES);
        Session session = session_load(store, *id, manifest->session.idle_expiry.value);
        if (stage_of(manifest, &session) != manifest_stage(manifest, test->stage))
            session.denials = 0;
        session.stage = test->stage;
        session_save(store, &session);
        store_commit(store, outcome);
    }
    Arena *lasting = store->arena;
    for (uint64_t i = 0; i < test->times; i++) {
        SCOPED(arena_free) Arena arena = {0};
        store->arena = &arena;
        GateInput input = {&arena,
                           manifest,
                           store,
                           &request,
                           caller,
                           .reach_id = "REACH_ID",
                           .sql_reader = sql_reader};
        if (make_call(input, test, outcome))
            make_call(input, test, outcome);
        json_array_clear(store->results);
        store->arena = lasting;
    }
}
