/* Runs the tool in a fresh sandbox, and clears that away. */
#include <sys/wait.h>

#include "base/pause.h"
#include "call/admit.h"
#include "call/flow.h"
#include "call/parts.h"
#include "call/recording.h"
#include "call/reply_rules.h"
#include "call/triggers.h"
#include "output/bounds.h"
#include "output/outcome.h"
#include "sandbox/ebpf/choice.h"
#include "sandbox/setup/filter.h"
#include "sandbox/setup/protections.h"
#include "sandbox/setup/streams.h"
#include "sandbox/supervisor/supervisor.h"

enum {
    RETRY_PAUSE_MS = 50 /* for each attempt so far */
};

void prepare_launch(Call *call)
{
    call->cgroup = (Cgroup){.fd = -1};
    call->ebpf = NO_EBPF_SLOT;
    call->captures[0] = call->captures[1] = NO_CAPTURE;
    call->sandbox = (Sandbox){&call->plan,
                              &call->cgroup,
                              &call->signals,
                              &call->ebpf,
                              .streams = {-1, -1, -1},
                              .secrets = call->sandbox.secrets,
                              .arena = &call->result->arena,
                              .link = call->route->link,
                              .observer = call->observer,
                              .manifest = &call->manifest,
                              .ruleset = {-1},
                              .channel = -1,
                              .listener = -1,
                              .root = -1};
}

static bool choose_enforcer(Call *call, Error *error)
{
    int abi = landlock_abi();
    call->sandbox.landlock_abi = abi >= LANDLOCK_LOWEST_ABI ? abi : 0;
    return filter_check_not_nested(error) &&
           ebpf_choose(&call->ebpf, call->enforcer, &call->plan, call->state_folder, error);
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
    return (call->marker.id || marker_take(&call->marker, &result->arena, &call->journal,
                                           call->state_folder, result->id.text, error)) &&
           cgroup_locate(&call->cgroup, &result->arena, call->host->cgroup, result->id.text,
                         error) &&
           note_belongings(call, error) &&
           cgroup_make(&call->cgroup, &call->plan.limits, call->sandbox.keeper, error);
}

/* Output that is only scrubbed still streams. Where it has rules, the redacted values come out only
 * after those: the caller chooses them, and could else cut a field's name out of the way. */
static bool open_streams(Call *call, Error *error)
{
    const Tool *tool = call->plan.tool;
    bool gathers = gathers_output(call);
    const Scrubber *scrubber = gathers ? &call->secrets : &call->admission.redaction.scrubber;
    call->captures[0] =
        (Capture){-1, gathers ? -1 : STDOUT_FILENO, most_gathered_bytes(&tool->output), {scrubber}};
    call->captures[1] =
        (Capture){-1, gathers ? -1 : STDERR_FILENO, tool->output.payload.value + 1, {scrubber}};
    bool copies = triggers_need_copy(call);
    call->captures[0].copy_limit = call->captures[1].copy_limit = copies ? MOST_KEPT_BYTES : 0;
    return streams_open(&call->plan, gathers || copies || scrubber->count ? call->captures : NULL,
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
static Start start_without_ebpf(Call *call, Start so_far, Error *error)
{
    if (call->enforcer == ENFORCER_EBPF) {
        const Error cause = *error;
        if (so_far == START_NO_NAMESPACES)
            error_set(error, cause.reason, 0,
                      "the ebpf enforcer lacks namespaces (%s); let the launcher make them, or use "
                      "--enforcer landlock or auto",
                      cause.message);
        return START_FAILED;
    }
    sandbox_stop(&call->sandbox);
    slot_release(&call->ebpf, true);
    return release(call, sandbox_spawn(&call->sandbox, error), error);
}

static Start start_anew(Call *call, Error *error)
{
    Start start = sandbox_spawn(&call->sandbox, error);
    return start != START_FAILED && prepare_host(call, error) ? release(call, start, error)
                                                              : START_FAILED;
}

/* Only trying shows whether the host gives namespaces. Without them the plan is another. */
static bool start_sandbox(Call *call, Error *error)
{
    Start start = start_anew(call, error);
    if (start != START_FINE && start != START_FAILED && sandbox_uses_ebpf(&call->sandbox))
        start = start_without_ebpf(call, start, error);
    if (start == START_NO_NAMESPACES) {
        sandbox_stop(&call->sandbox);
        start = make_plan(call, LAYOUT_SHARED, error) && note_belongings(call, error)
                    ? release(call, sandbox_spawn(&call->sandbox, error), error)
                    : START_FAILED;
    }
    if (start == START_FINE)
        call->result->enforcer = sandbox_uses_ebpf(&call->sandbox) ? "ebpf" : "landlock";
    return start == START_FINE;
}

/* A side effect is never cut off halfway for what it prints. */
static bool run_tool(Call *call, Error *error)
{
    Result *result = call->result;
    const Tool *tool = call->plan.tool;
    Supervision supervision = {
        &result->arena,
        &result->events,
        call->captures,
        append_event,
        call,
        &call->secrets,
        &call->admission.redaction.unrecorded,
        gathers_output(call) && !tool->side_effect.value ? most_gathered_bytes(&tool->output) : 0,
        flow_advance};
    flow_begin(call);
    bool has_run = supervise(&call->sandbox, &supervision, error);
    result->has_executed = result->has_executed || supervision.has_executed;
    call->has_acted = call->has_acted || supervision.has_acted;
    result->has_ending = supervision.has_ending;
    result->attempts += supervision.has_executed;
    supervision.ending.cpu_us += result->ending.cpu_us;
    result->ending = supervision.ending;
    call->was_asked_to_end = supervision.was_asked_to_end;
    Reason limit = result->ending.limit = supervision.ending.limit ?: supervision.limit;
    if (has_run && !supervision.has_executed && !limit && !call->was_asked_to_end)
        return fail(error, REASON_PROTECTION_UNAVAILABLE,
                    "the tool's process was killed from outside before it could start; try again");
    if (!has_run)
        return false;
    outcome_decide(result, &call->plan.declared, &call->plan.limits, &tool->output, limit);
    if (supervision.left.count)
        outcome_add_left_behind(result, &call->plan.declared, &supervision.left);
    if (supervision.may_have_interrupted)
        outcome_add_interruption(result, &call->plan.declared);
    return true;
}

bool tear_down(Call *call)
{
    const Plan *plan = &call->plan;
    if (!call->result->has_ending || call->cgroup.launcher_moved)
        sandbox_stop(&call->sandbox);
    else
        sandbox_let_go(&call->sandbox);
    streams_close(call->sandbox.streams);
    for (size_t i = 0; i < COUNT(call->captures); i++)
        capture_finish(&call->captures[i]);
    cgroup_remove(&call->cgroup);
    slot_release(&call->ebpf, !call->result->enforcer || call->result->has_ending);
    return plan->layout != LAYOUT_SHARED || !plan->private_root || remove_tree(plan->private_root);
}

/* Never after a violation or a limit, which a second try would only repeat. */
static bool is_worth_retrying(const Call *call)
{
    const Result *result = call->result;
    const RetryRule *rule = &call->plan.tool->repeats.retry;
    if (result->reply.sent.has_begun || result->outcome.reason ||
        result->events.of[EVENT_VIOLATION].count || result->events.unjudged ||
        result->attempts > rule->times.value || !WIFEXITED(result->ending.wait_status))
        return false;
    for_each(status, rule->on_exit)
        if (status->value == result_tool_status(result))
            return true;
    return false;
}

/* Returns whether there is still time, and nobody has asked the call to end. */
static bool pause_before_retry(const Call *call, uint64_t began_us)
{
    uint64_t timeout_ms = call->plan.limits.timeout.value;
    uint64_t timeout_us = timeout_ms ? timeout_ms * 1000 : UINT64_MAX;
    Pause pause = pause_for(RETRY_PAUSE_MS * call->result->attempts);
    pause.link = call->route->link;
    if (pause.deadline_us - began_us >= timeout_us)
        return false;
    while (pause_take(&pause))
        continue;
    return !pause.is_interrupted && monotonic_us() - began_us < timeout_us;
}

/* The start record names one enforcer, so each attempt gets that one. */
static void start_over(Call *call, uint64_t began_us)
{
    call->enforcer = sandbox_uses_ebpf(&call->sandbox) ? ENFORCER_EBPF : ENFORCER_LANDLOCK;
    tear_down(call);
    sandbox_stop(&call->sandbox);
    for (size_t i = 0; i < COUNT(call->captures); i++)
        capture_free(&call->captures[i]);
    prepare_launch(call);
    call->sandbox.spent_us = monotonic_us() - began_us;
    call->result->has_ending = false;
}

bool launch(Call *call, Error *error)
{
    for (uint64_t began_us = monotonic_us();; start_over(call, began_us)) {
        /* clang-format off */
        bool has_run =
            choose_enforcer(call, error) &&
            open_streams(call, error) &&
            start_sandbox(call, error) &&
            (call->has_start_record || record_the_start(call, error)) &&
            accounting_begin(&call->admission, error) &&
            run_tool(call, error);
        /* clang-format on */
        if (!has_run || call->was_asked_to_end || !is_worth_retrying(call) ||
            !pause_before_retry(call, began_us))
            return has_run;
    }
}
