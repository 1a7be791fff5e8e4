#include "call/launch.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "base/pause.h"
#include "call/admit.h"
#include "call/attempts.h"
#include "call/guard.h"
#include "call/host_notes.h"
#include "call/output_rules.h"
#include "call/recording.h"
#include "call/streaming.h"
#include "call/triggers.h"
#include "output/outcome.h"
#include "output/sizes.h"
#include "sandbox/client/streams.h"
#include "sandbox/host/privileges.h"
#include "sandbox/setup/filter.h"

enum {
    RETRY_PAUSE_MS = 50 /* for each attempt so far */
};

void prepare_launch(Call *call)
{
    call->captures[0] = call->captures[1] = NO_CAPTURE;
    call->guard.socket = call->streams[0] = call->streams[1] = call->streams[2] = -1;
}

/* Output that is only scrubbed still streams. Where it has rules, the redacted values come out only
 * after those: the caller chooses them, and could else cut a field's name out of the way. */
static bool open_streams(Call *call, Error *error)
{
    const Tool *tool = call->admission.tool;
    bool gathers = gathers_output(call);
    const Scrubber *scrubber = gathers ? &call->secrets : &call->admission.redaction.scrubber;
    call->captures[0] =
        (Capture){-1, gathers ? -1 : STDOUT_FILENO, most_gathered_bytes(&tool->output), {scrubber}};
    call->captures[1] =
        (Capture){-1, gathers ? -1 : STDERR_FILENO, tool->output.payload.value + 1, {scrubber}};
    bool copies = triggers_need_copy(call);
    call->captures[0].copy_limit = call->captures[1].copy_limit = copies ? MOST_KEPT_BYTES : 0;
    return streams_open(&call->plan, gathers || copies || scrubber->count ? call->captures : NULL,
                        call->streams, error);
}

static MessageKind try_sandbox(Call *call, uint64_t spent_us, Error *error)
{
    Result *result = call->result;
    bool is_resident = tool_is_served(call->admission.tool);
    Launch launch = {result->id,
                     call->enforcer,
                     ebpf_was_refused(call),
                     call->route->link || is_resident,
                     is_resident,
                     call->signals,
                     spent_us};
    SCOPED_FD int guards_end = -1;
    if (!note_resources(call, error) || !open_guard_link(call, &guards_end, error))
        return MESSAGE_FAILED;
    MessageKind start = sandbox_launch(
        &call->sandbox,
        (SandboxInput){launch, &call->plan, call->streams, call->variables, guards_end},
        &result->arena, &result->protections, error);
    if (call->sandbox.mechanisms.was_ebpf_refused)
        note_ebpf_refusal(call);
    return start;
}

/* A planner's plan serves only the sandbox that has asked for it. */
static bool renew_sandbox(Call *call, Layout layout, Error *error)
{
    bool needs_plan = call->sandbox.has_plan || layout != call->plan.layout;
    sandbox_close(&call->sandbox, true);
    sandbox_clear_away(&call->sandbox, &call->plan);
    return !needs_plan || make_plan(call, layout, error);
}

/* Only trying shows whether the host gives namespaces and a cgroup. The LSM programs need both, and
 * Landlock holds the same promises without; the plan is then another. */
static bool start_sandbox(Call *call, uint64_t spent_us, Error *error)
{
    for (MessageKind start; (start = try_sandbox(call, spent_us, error)) != MESSAGE_STARTED;) {
        const Error cause = *error;
        bool used_ebpf = call->sandbox.mechanisms.uses_ebpf;
        if (start == MESSAGE_NO_NAMESPACES && call->enforcer == ENFORCER_EBPF)
            error_set(error, cause.reason, 0,
                      "the ebpf enforcer lacks namespaces (%s); let the launcher make them, or use "
                      "--enforcer landlock or auto",
                      cause.message);
        if (start == MESSAGE_FAILED || call->enforcer == ENFORCER_EBPF ||
            (!used_ebpf && call->plan.layout == LAYOUT_SHARED))
            return false;
        call->enforcer = ENFORCER_LANDLOCK;
        if (!renew_sandbox(call, used_ebpf ? call->plan.layout : LAYOUT_SHARED, error))
            return false;
    }
    /* The start record names one enforcer, so each attempt gets that one. */
    call->enforcer = call->sandbox.mechanisms.uses_ebpf ? ENFORCER_EBPF : ENFORCER_LANDLOCK;
    call->result->enforcer = call->enforcer == ENFORCER_EBPF ? "ebpf" : "landlock";
    return true;
}

/* What the tool prints and tries comes to this process, which has no more use for privilege. But
 * under `sudo -E` the state folder may lie in a home folder that is closed to others. */
bool give_up_privilege(const Call *call, Error *error)
{
    if (!privileges_held())
        return true;
    if (!privileges_use(0, error))
        return false;
    bool is_closed =
        faccessat(AT_FDCWD, call->state_folder, X_OK, AT_EACCESS) < 0 && errno == EACCES;
    return privileges_drop(is_closed ? CAPABILITY(CAP_DAC_READ_SEARCH) : 0, 0, error);
}

static unsigned record_attempt(void *log, const Message *message)
{
    return attempts_take(log, message);
}

AttemptLog attempt_log_of(Call *call)
{
    return (AttemptLog){&call->result->arena,
                        &call->manifest,
                        call->admission.tool,
                        &call->plan,
                        call->observer,
                        &call->secrets,
                        &call->admission.redaction.unrecorded,
                        &call->result->events,
                        append_event,
                        call};
}

Follower follower_of(Call *call, GuardListener *listener)
{
    return (Follower){&call->sandbox,      &call->plan,       call->streams,
                      call->route->link,   call->captures,    .record = record_attempt,
                      listener->log,       streaming_advance, call,
                      &call->guard.socket, hear_guard,        listener};
}

bool launch_sandbox(Call *call, uint64_t spent_us, Error *error)
{
    /* clang-format off */
    return start_sandbox(call, spent_us, error) &&
           await_guard(call, error) &&
           give_up_privilege(call, error) &&
           (call->has_start_record || record_the_start(call, error));
    /* clang-format on */
}

/* A side effect is never cut off halfway for what it prints. */
static bool run_tool(Call *call, Error *error)
{
    Result *result = call->result;
    const Tool *tool = call->admission.tool;
    AttemptLog log = attempt_log_of(call);
    GuardListener listener = {call, &log};
    call->follower = follower_of(call, &listener);
    if (gathers_output(call) && !tool->side_effect.value)
        call->follower.most_output = most_gathered_bytes(&tool->output);
    streaming_begin(call);
    bool has_run = follower_run(&call->follower, error);
    hear_guard_out(&listener);
    Summary summary = call->follower.summary;
    result->events.dropped += summary.lost_refusals + summary.lost_accesses;
    result->events.unjudged += summary.lost_refusals;
    result->has_executed = result->has_executed || summary.has_executed;
    call->has_acted = call->has_acted || summary.has_acted;
    result->has_ending = summary.has_ending;
    result->attempts += summary.has_executed;
    summary.ending.cpu_us += result->ending.cpu_us;
    result->ending = summary.ending;
    call->was_asked_to_end = call->follower.relay.has_passed_ending;
    Reason limit = result->ending.limit = summary.ending.limit ?: summary.limit;
    if (has_run && !summary.has_executed && !limit && !call->was_asked_to_end)
        return fail(error, REASON_PROTECTION_UNAVAILABLE,
                    "the tool's process was killed from outside before it could start; try again");
    if (!has_run)
        return false;
    outcome_decide(result, &call->plan.declared, &call->plan.limits, &tool->output, limit);
    if (plan_needs_guard(&call->plan) && !call->guard.has_finished)
        outcome_add_lost_guard(result);
    if (summary.left.count)
        outcome_add_left_behind(result, &call->plan.declared, &summary.left);
    if (summary.may_have_interrupted)
        outcome_add_interruption(result, &call->plan.declared);
    return true;
}

bool tear_down(Call *call)
{
    if (!call->result->has_ending && call->sandbox.was_launched)
        sandbox_close(&call->sandbox, true);
    if (getuid() != geteuid()) /* it has acted as the state's owner, and nothing has run */
        give_up_privilege(call, &(Error){0});
    streams_close(call->streams);
    close_fd(&call->guard.socket);
    for (size_t i = 0; i < COUNT(call->captures); i++)
        capture_finish(&call->captures[i]);
    return sandbox_clear_away(&call->sandbox, &call->plan);
}

/* Never after a violation or a limit, which a second try would only repeat. */
static bool is_worth_retrying(const Call *call)
{
    const Result *result = call->result;
    const RetryRule *rule = &call->admission.tool->repeats.retry;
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

static bool start_over(Call *call, Error *error)
{
    tear_down(call);
    for (size_t i = 0; i < COUNT(call->captures); i++)
        capture_free(&call->captures[i]);
    prepare_launch(call);
    call->result->has_ending = false;
    return renew_sandbox(call, call->plan.layout, error);
}

bool launch(Call *call, Error *error)
{
    uint64_t began_us = monotonic_us();
    for (uint64_t spent_us = 0;; spent_us = monotonic_us() - began_us) {
        /* clang-format off */
        bool has_run =
            filter_check_not_nested(error) &&
            open_streams(call, error) &&
            launch_sandbox(call, spent_us, error) &&
            accounting_begin(&call->admission, error) &&
            run_tool(call, error);
        /* clang-format on */
        if (!has_run || call->was_asked_to_end || !is_worth_retrying(call) ||
            !pause_before_retry(call, began_us))
            return has_run;
        if (!start_over(call, error))
            return false;
    }
}
