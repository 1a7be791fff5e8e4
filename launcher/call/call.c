#include "call/call.h"

#include <sys/wait.h>

#include "call/admit.h"
#include "call/advice.h"
#include "call/builtin.h"
#include "call/earlier.h"
#include "call/launch.h"
#include "call/output_rules.h"
#include "call/recording.h"
#include "call/reply.h"
#include "call/secrets.h"
#include "call/served.h"
#include "call/server_life.h"
#include "call/sql_reader.h"
#include "call/users.h"
#include "policy/gates/checks.h"
#include "sandbox/client/signals.h"

/* Privileges and waivers open ways that nobody watches, and a listener's peers come unasked. */
static bool may_have_acted(const Call *call)
{
    const Plan *plan = &call->plan;
    const Tool *tool = call->admission.tool;
    return !tool_is_harmless(tool) &&
           (call->has_acted || tool->level.value == LEVEL_ADMIN || plan->listens.count ||
            (plan->waived & (1U << PROMISE_FILES | 1U << PROMISE_NETWORK)));
}

static bool says_nothing_happened(const Call *call)
{
    const Ending *ending = &call->result->ending;
    for_each(status, call->admission.tool->repeats.no_effect_on_exit)
        if (WIFEXITED(ending->wait_status) && WEXITSTATUS(ending->wait_status) == status->value)
            return true;
    return false;
}

/* A tool can pay and then fail, so a failure by itself proves nothing. */
static Effect effect_of(const Call *call)
{
    const Result *result = call->result;
    if (!result->has_executed || (call->admission.tool->served.is_remote && !call->has_acted))
        return EFFECT_NONE;
    int status = result_tool_status(result);
    if (!result->has_ending || result->ending.limit)
        return EFFECT_UNKNOWN;
    if (!status || says_nothing_happened(call))
        return status ? EFFECT_NONE : EFFECT_DONE;
    /* A shell reports a child's signal as a status of its own, and a tool may trap one halfway. */
    bool was_cut_off = status > EXIT_SIGNAL_BASE || call->was_asked_to_end;
    return was_cut_off || may_have_acted(call) ? EFFECT_UNKNOWN : EFFECT_NONE;
}

/* Of a call whose effect nobody knows, only how it ended is kept. */
static StoredResult keep_for_repeats(Call *call, Effect effect)
{
    const Result *result = call->result;
    bool has_exited =
        result->has_ending && !result->ending.limit && WIFEXITED(result->ending.wait_status);
    ReplyRules rules = reply_rules_of(call);
    StoredResult kept = effect == EFFECT_DONE
                            ? keep_reply(call->result, &rules, &call->admission)
                            : (StoredResult){store_keep(&call->store, json_object())};
    json_object_update_new(kept.facts, json_pack("{si ss*}", "exit_status",
                                                 has_exited ? result_tool_status(result) : 0,
                                                 "folder", repeat_folder(&call->admission)));
    return kept;
}

static RunStatus status_of(const Call *call)
{
    const Result *result = call->result;
    if (!result->has_executed)
        return call->admission.repeats.answered ? RUN_ANSWERED : RUN_NOT_STARTED;
    return result_exit_status(result) == 0 ? RUN_SUCCEEDED : RUN_FAILED;
}

/* The outcome stands even where the state cannot take it. */
static void settle(Call *call)
{
    Error *outcome = &call->result->outcome;
    Error failure;
    Settlement settlement = {status_of(call), effect_of(call)};
    if (call->admission.repeats.own.key)
        settlement.kept = keep_for_repeats(call, settlement.effect);
    if (!accounting_settle(&call->admission, &settlement, &failure) ||
        (error_is_denial(outcome) && !accounting_count_denial(&call->admission, &failure)))
        error_add(outcome, "How the call ended is not counted: %s", failure.message);
}

/* A result is kept for repeats as the tool's rules leave it, and before the session's cut it. */
static void answer(Call *call)
{
    Result *result = call->result;
    Error *outcome = &result->outcome;
    shape_reply(call);
    settle(call);
    if (result->reply.is_gathered)
        finish_reply(call);
    advise(call);
    if (!result->has_executed) /* a refusal may quote an argument */
        snprintf(outcome->message, sizeof outcome->message, "%s",
                 scrub_text(&call->admission.redaction.unrecorded, &result->arena,
                            arena_copy(&result->arena, outcome->message)));
    else if ((outcome->reason == REASON_OUTPUT_MISMATCH ||
              outcome->reason == REASON_OUTPUT_TOO_LARGE) &&
             call->admission.tool->side_effect.value && effect_of(call) == EFFECT_DONE)
        error_add(outcome, "The tool exited 0, so its effect has happened; do not repeat it");
}

static void finish(Call *call)
{
    const Tool *tool = call->admission.tool;
    const ReplyRoute *route = call->route;
    bool is_clean = tear_down(call);
    answer(call);
    marker_release(&call->marker, record_the_end(call) && is_clean);
    builtin_hand_over(call);
    if (tool && view_line(&tool->output.view) && !call->request->is_trial) {
        events_conceal(&call->result->events);
        requests_conceal(&call->result->requests);
    }
    json_decref(call->guard.values);
    for (size_t i = 0; i < COUNT(call->captures); i++)
        capture_free(&call->captures[i]);
    plan_free(&call->plan);
    admission_free(&call->admission);
    store_free(&call->store);
    manifest_free(&call->manifest);
    journal_close(&call->journal);
    if (route->deliver)
        route->deliver(route->context, call->result);
    sandbox_close(&call->sandbox, false); /* last, since the keeper takes a while to exit */
}

static bool is_served(const CallInput *input)
{
    const Manifest *manifest = input->host.manifest;
    const Tool *tool = manifest ? manifest_tool(manifest, input->request.tool ?: "") : NULL;
    return tool && tool_is_served(tool);
}

/* In a direct call, the server ends with it. */
static bool run(Call *call, Residents *own, Error *error)
{
    if (!tool_is_served(call->admission.tool))
        return launch(call, error);
    if (!call->host->residents) {
        Host *host = arena_alloc(&call->result->arena, sizeof *host);
        *own = residents_open();
        *host = *call->host;
        host->residents = own;
        call->host = host;
    }
    return call_server(call, error);
}

static bool begin(Call *call, const CallInput *input, MonitorLink *monitor, Result *result,
                  Error *error)
{
    const Host *host = &input->host;
    *call = (Call){&input->request,
                   input->caller,
                   host,
                   &input->route,
                   input->observer,
                   result,
                   .enforcer = host->enforcer,
                   .sandbox = {monitor, -1}};
    prepare_launch(call);
    bool is_ready = result_begin(result, error);
    result->tool = input->request.tool;
    is_ready = is_ready && act_as_state_owner(host->state_folder, error);
    open_journal(call);
    call->store = (Store){&result->arena, call->state_folder};
    store_adopt(&call->store, host->opened_store);
    call->admission = admission_begin(
        (GateInput){&result->arena, NULL, &call->store, &input->request, input->caller,
                    host->sidecar, result->id.text, .sql_reader = sql_reader_of(monitor)});
    return is_ready;
}

/* The monitor and the sandbox's first process start beside the gates. */
void call_run(const CallInput *input, Result *result)
{
    SCOPED(monitor_close) MonitorLink own = NO_MONITOR;
    if (!input->host.monitor && !input->request.only_checks)
        monitor_open_trusting(&own, input->host.cgroup, false);
    Call call;
    Error error;
    bool is_admitted = begin(&call, input, input->host.monitor ?: &own, result, &error);
    if (!input->request.only_checks && !is_served(input))
        sandbox_reserve(&call.sandbox, &(Error){0});
    is_admitted = is_admitted && admit(&call, &error);
    signals_block(&call.signals);
    bool runs = is_admitted && !input->request.only_checks && !call.admission.repeats.answered;
    bool has_passed = is_admitted || error.reason == REASON_REQUIRES_APPROVAL;
    if (runs)
        is_admitted = fetch_secrets(&call, &error);
    else if (has_passed && !input->request.only_checks && may_hold_unfetched_secret(&call))
        fetch_secrets(&call, &(Error){0}); /* without them, the record does without the values */
    seek_sent_secrets(&call);
    if (!is_admitted && error.reason == REASON_TOOL_NOT_REGISTERED)
        builtin_serve(&call, &error);
    Residents residents = {0};
    if (!is_admitted || (runs && !run(&call, &residents, &error)))
        result->outcome = error;
    residents_close(&residents);
    finish(&call);
    for_each(resident, call.residents)
        TEMP_FAILURE_RETRY(waitpid(*resident, NULL, 0));
}

void call_refuse(const CallInput *input, const Error *refusal, Result *result)
{
    Call call;
    Error ignored;
    begin(&call, input, NULL, result, &ignored);
    signals_block(&call.signals);
    result->outcome = *refusal;
    finish(&call);
}

static bool prepare_listing(Call *call, const McpServer *server, Error *error)
{
    call->manifest = *call->host->manifest;
    call->admission.input.manifest = &call->manifest;
    call->admission.tool = &server->lister;
    return journal_works(call, error) && fetch_secrets(call, error);
}

json_t *call_list_server(const Host *host, const McpServer *server, Strings *notes, Arena *arena,
                         Error *error)
{
    SCOPED(monitor_close) MonitorLink monitor = NO_MONITOR;
    SCOPED(result_free) Result result = {0};
    SCOPED(residents_close) Residents residents = residents_open();
    CallInput input = {{server->name.text, .is_trial = true}, caller_same_user(), *host};
    input.host.residents = &residents;
    monitor_open_trusting(&monitor, host->cgroup, false);
    Call call;
    if (!begin(&call, &input, &monitor, &result, error) || !prepare_listing(&call, server, error))
        return NULL;
    signals_block(&call.signals);
    SCOPED(life_free) ServerLife life;
    bool is_up = life_begin(&life, &call);
    life_end(&life, "it had listed its tools");
    journal_close(&call.journal);
    for_each(event, life.result.events.of[EVENT_VIOLATION])
        list_add(arena, notes,
                 arena_format(arena, "the server %s was refused %s: %s", server->name.text,
                              event->target, event->hint));
    *error = life.failure;
    return is_up ? scrub_json(&call.secrets, life.tools) : NULL;
}
