#include "call.h"

#include "audit/records.h"
#include "audit/running.h"
#include "base/text.h"
#include "gate/answer.h"
#include "gate/gate.h"
#include "gate/ledger.h"
#include "hooks/choice.h"
#include "output/outcome.h"
#include "sandbox/filter.h"
#include "sandbox/landlock.h"
#include "sandbox/streams.h"
#include "watch/signals.h"
#include "watch/supervisor.h"

typedef struct {
    Request request;
    Result *result;
    const char *state_folder;
    Journal journal;
    Error journal_failure; /* the first */
    Manifest manifest;
    Store store;
    Admission admission;
    Plan plan;
    CallerSignals signals;
    Marker marker;
    Cgroup cgroup;
    Hooks hooks;
    Sandbox sandbox;
    bool has_start_record;
} Call;

static json_t *record_of(const Call *call, json_t *(*make)(CallFacts), const Plan *plan)
{
    SCOPED_JSON json_t *admission = admission_json(&call->admission);
    return make((CallFacts){&call->request, call->result, &call->manifest,
                            call->admission.arguments, plan, admission});
}

/* Takes the record. */
static bool append(Call *call, json_t *record, bool may_sync)
{
    SCOPED_JSON json_t *owned = record;
    int mode = call->manifest.sync.value;
    const Tool *tool = call->admission.tool;
    bool syncs = may_sync && (mode == SYNC_ALWAYS ||
                              (mode == SYNC_SIDE_EFFECTS && tool && tool->side_effect.value));
    return call->journal.path &&
           journal_append(&call->journal, owned, syncs, &call->journal_failure);
}

static bool append_event(void *recorder, EventKind kind, const Event *event)
{
    Call *call = recorder;
    return append(call, record_event(call->result, kind, event), false);
}

static void open_journal(Call *call)
{
    Arena *arena = &call->result->arena;
    if (state_folder_locate(arena, call->request.state_folder, &call->state_folder,
                            &call->journal_failure))
        journal_open(&call->journal, arena, call->state_folder, &call->journal_failure);
}

static bool journal_works(const Call *call, Error *error)
{
    if (call->journal_failure.reason != REASON_OK)
        *error = call->journal_failure;
    return call->journal_failure.reason == REASON_OK;
}

static bool load_manifest(Call *call, Error *error)
{
    Result *result = call->result;
    const char *path;
    if (!manifest_locate(call->request.manifest, &path, error))
        return false;
    bool is_valid = manifest_load(&call->manifest, path, error);
    result->problems = problem_lines(&result->arena, &call->manifest.problems, path);
    return is_valid;
}

static bool make_plan(Call *call, Layout layout, Error *error)
{
    PlanInput input = {&call->manifest,
                       call->admission.tool,
                       &call->request,
                       call->admission.arguments,
                       call->result->id.text,
                       call->state_folder,
                       layout,
                       .withheld = call->admission.withheld};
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
    signals_block(&call->signals);
    if (call->admission.has_asked) {
        append(call, record_approval("ask", approval), false);
        if (!answer_invite(&call->manifest, approval, &untold))
            error_add(error, "%s", untold.message);
    }
    if (request->wait_ms && request->announce_wait)
        request->announce_wait(approval->id);
    bool is_answered = answer_await(call->state_folder, approval->id, pause);
    signals_restore(&call->signals);
    return is_answered;
}

/* Any gate may have closed while a person made up their mind, and the manifest may have changed. */
static bool admit(Call *call, Error *error)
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

static bool choose_enforcer(Call *call, Error *error)
{
    int abi = landlock_abi();
    call->sandbox.landlock_abi = abi >= LANDLOCK_LOWEST_ABI ? abi : 0;
    return filter_check_not_nested(error) && hooks_choose(&call->hooks, call->request.enforcer,
                                                          &call->plan, call->state_folder, error);
}

static bool note_belongings(const Call *call, Error *error)
{
    const Plan *plan = &call->plan;
    Belongings belongings = {plan->tool->name.text, call->cgroup.path,
                             plan->layout == LAYOUT_SHARED ? plan->private_root : NULL};
    return marker_note(&call->marker, belongings, error);
}

static bool prepare_host(Call *call, Error *error)
{
    Result *result = call->result;
    return marker_take(&call->marker, &result->arena, &call->journal, call->state_folder,
                       result->id.text, error) &&
           cgroup_locate(&call->cgroup, &result->arena, call->request.cgroup, result->id.text,
                         error) &&
           note_belongings(call, error) &&
           cgroup_make(&call->cgroup, &call->plan.limits, call->sandbox.keeper, error);
}

static bool open_streams(Call *call, Error *error)
{
    return streams_open(&call->plan, call->request.captures_output ? call->result->captures : NULL,
                        call->sandbox.streams, error);
}

static Start release(Call *call, Start so_far, Error *error)
{
    if (so_far != START_FINE)
        return so_far;
    return protections_assess(&call->sandbox, &call->result->protections, error)
               ? sandbox_release(&call->sandbox, error)
               : START_FAILED;
}

/* The hooks need a cgroup and namespaces. Landlock holds the same promises without. */
static Start start_without_hooks(Call *call, Start so_far, Error *error)
{
    if (call->request.enforcer == ENFORCER_EBPF) {
        const Error cause = *error;
        if (so_far == START_NO_NAMESPACES)
            error_set(error, cause.reason, 0,
                      "the ebpf enforcer lacks namespaces (%s); let the launcher make them, or use "
                      "--enforcer landlock or auto",
                      cause.message);
        return START_FAILED;
    }
    sandbox_stop(&call->sandbox);
    slot_release(&call->hooks, true);
    return release(call, sandbox_spawn(&call->sandbox, error), error);
}

/* Only trying shows whether the host gives namespaces. Without them the plan is another. */
static bool start_sandbox(Call *call, Error *error)
{
    Start start = sandbox_spawn(&call->sandbox, error);
    start = start != START_FAILED && prepare_host(call, error) ? release(call, start, error)
                                                               : START_FAILED;
    if (start != START_FINE && start != START_FAILED && sandbox_is_hooked(&call->sandbox))
        start = start_without_hooks(call, start, error);
    if (start == START_NO_NAMESPACES) {
        sandbox_stop(&call->sandbox);
        start = make_plan(call, LAYOUT_SHARED, error) && note_belongings(call, error)
                    ? release(call, sandbox_spawn(&call->sandbox, error), error)
                    : START_FAILED;
    }
    if (start == START_FINE)
        call->result->enforcer = sandbox_is_hooked(&call->sandbox) ? "ebpf" : "landlock";
    return start == START_FINE;
}

static bool record_the_start(Call *call, Error *error)
{
    call->has_start_record = append(call, record_of(call, record_start, &call->plan), true);
    return journal_works(call, error);
}

static bool run_tool(Call *call, Error *error)
{
    Result *result = call->result;
    Supervision supervision = {&result->arena, &result->events, result->captures, append_event,
                               call};
    bool has_run = supervise(&call->sandbox, &supervision, error);
    result->has_executed = supervision.has_executed;
    result->has_ending = supervision.has_ending;
    result->ending = supervision.ending;
    if (has_run)
        outcome_decide(result, &call->plan, supervision.ending.limit ?: supervision.limit);
    return has_run;
}

/* Returns whether nothing of the call is left on the host. */
static bool tear_down(Call *call)
{
    const Plan *plan = &call->plan;
    if (!call->result->has_ending || call->cgroup.launcher_moved)
        sandbox_stop(&call->sandbox);
    else
        sandbox_let_go(&call->sandbox);
    streams_close(call->sandbox.streams);
    for (size_t i = 0; i < COUNT(call->result->captures); i++)
        capture_finish(&call->result->captures[i]);
    cgroup_remove(&call->cgroup);
    slot_release(&call->hooks, !call->result->enforcer || call->result->has_ending);
    return plan->layout != LAYOUT_SHARED || !plan->private_root || remove_tree(plan->private_root);
}

/* The outcome stands even where the state cannot take it. */
static void settle(Call *call)
{
    Result *result = call->result;
    Error *outcome = &result->outcome;
    Error failure;
    bool has_succeeded = outcome->reason == REASON_OK && result_exit_status(result) == 0;
    Fate fate = !result->has_executed ? FATE_NOT_STARTED
                : has_succeeded       ? FATE_SUCCEEDED
                                      : FATE_FAILED;
    if (!ledger_settle(&call->admission, fate, &failure) ||
        (error_is_denial(outcome) && !ledger_count_denial(&call->admission, &failure)))
        error_add(outcome, "How the call ended is not counted: %s", failure.message);
}

static void advise(Call *call)
{
    Result *result = call->result;
    const Tool *tool = result->tool ? manifest_tool(&call->manifest, result->tool) : NULL;
    result->approval_id = call->admission.approval.id;
    if (result->approval_id)
        result->approval_id = arena_copy(&result->arena, result->approval_id);
    if (result->outcome.reason != REASON_OK && tool && tool->fallback_action.text)
        result->fallback_action = arena_copy(&result->arena, tool->fallback_action.text);
    if (result->outcome.reason != REASON_TOOL_NOT_REGISTERED)
        return;
    Texts offered = gates_offer(&call->admission);
    for_each(name, offered)
        list_add(&result->arena, &result->available_tools, arena_copy(&result->arena, name->text));
}

/* A refusal stands even where it cannot be recorded. A run that cannot be is an error. */
static bool record_the_end(Call *call)
{
    Result *result = call->result;
    Error *outcome = &result->outcome;
    result->latency_us = monotonic_us() - result->started_us;
    result->rule = result->rule ?: manifest_rule(&result->arena, &call->manifest, outcome->line);
    if (!result->enforcer)
        result->protections = (Protections){0};
    if (!call->has_start_record && outcome->reason == REASON_OK)
        return true;
    if (call->has_start_record && call->journal_failure.reason != REASON_OK)
        *outcome = call->journal_failure;
    if (append(call,
               call->has_start_record ? record_end(result) : record_of(call, record_refusal, NULL),
               true))
        return true;
    const Error earlier = *outcome;
    if (earlier.reason != REASON_AUDIT_UNAVAILABLE)
        error_set(outcome, call->has_start_record ? REASON_AUDIT_UNAVAILABLE : earlier.reason,
                  earlier.line, "%s. This is not on record: %s",
                  *earlier.message ? earlier.message : "the tool ran",
                  call->journal_failure.message);
    return !call->has_start_record;
}

static void finish(Call *call)
{
    bool is_clean = tear_down(call);
    advise(call);
    settle(call);
    marker_release(&call->marker, record_the_end(call) && is_clean);
    plan_free(&call->plan);
    admission_free(&call->admission);
    store_free(&call->store);
    manifest_free(&call->manifest);
    journal_close(&call->journal);
    sandbox_stop(&call->sandbox); /* last, since the keeper takes a while to leave its namespaces */
}

static bool begin(Call *call, const Request *request, Result *result, Error *error)
{
    *call = (Call){*request, result, .cgroup = {.fd = -1}, .hooks = NO_HOOKS};
    call->sandbox = (Sandbox){&call->plan,   &call->cgroup,           &call->signals,
                              &call->hooks,  .streams = {-1, -1, -1}, .ruleset = {-1},
                              .channel = -1, .listener = -1,          .root = -1};
    bool has_id = result_begin(result, error);
    result->tool = request->tool;
    open_journal(call);
    call->store = (Store){&result->arena, call->state_folder};
    return has_id;
}

void call_run(const Request *request, Result *result)
{
    Call call;
    Error error;
    /* clang-format off */
    bool is_admitted =
        begin(&call, request, result, &error) &&
        admit(&call, &error);
    signals_block(&call.signals);
    bool is_done = is_admitted && (request->only_checks || (
        choose_enforcer(&call, &error) &&
        open_streams(&call, &error) &&
        start_sandbox(&call, &error) &&
        record_the_start(&call, &error) &&
        run_tool(&call, &error)));
    /* clang-format on */
    if (!is_done)
        result->outcome = error;
    finish(&call);
}

void call_refuse(const Request *request, const Error *refusal, Result *result)
{
    Call call;
    Error ignored;
    begin(&call, request, result, &ignored);
    signals_block(&call.signals);
    result->outcome = *refusal;
    finish(&call);
}
