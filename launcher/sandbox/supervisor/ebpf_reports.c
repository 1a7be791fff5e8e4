#include "sandbox/supervisor/ebpf_reports.h"

#include "base/strings.h"
#include "sandbox/supervisor/ebpf_misses.h"
#include "sandbox/supervisor/peers.h"

static const char *const ADVICE[CAUSE_COUNT] = {
    [CAUSE_FOREIGN] = ADVICE_FOREIGN,
    [CAUSE_UNREACHABLE] = ("no grant can allow this: the file has no path from the tool's root, "
                           "so open it by its name, or copy it to a folder under sandbox.exec"),
    [CAUSE_TOO_DEEP] =
        "no grant can allow a path of over 4,000 bytes: nest its folders less deeply",
    [CAUSE_REPLACED] = "it was replaced after its `sha256` was checked: call again",
    [CAUSE_KERNEL_FILES] = "no grant can allow this: cgroups and BPF pins hold the sandbox",
    [CAUSE_SET_ID] = ADVICE_SET_ID,
    [CAUSE_DEVICE] = ADVICE_DEVICE,
    [CAUSE_ROUTING] = ADVICE_ROUTING,
    [CAUSE_NETLINK] = ADVICE_NETLINK,
};

/* Takes off the last slash. A path that was too deep lacks its start. */
static const char *plain_text(Arena *arena, const char *text, size_t length)
{
    const char *plain = arena_slice(arena, text, length > 1 ? length - 1 : length);
    return !*plain || strchr("/@", *plain) ? plain : arena_format(arena, ".../%s", plain);
}

static const DenyRule *deny_rule_for(const PendingSyscall *pending, const Report *report,
                                     const char *path)
{
    if (report->cause == CAUSE_ON_THE_WAY)
        return plan_deny_through(pending->plan, path);
    if (report->cause == CAUSE_LINK && report->glob_ends)
        return pending->supervisor->sandbox->ebpf->glob_rules
            ->at[report->machine % MAX_MACHINES][__builtin_ctzll(report->glob_ends)];
    return report->cause == CAUSE_PLAN ? plan_deny_at(pending->plan, path, report->rights) : NULL;
}

static void take_file(PendingSyscall *pending, const Report *report, const char *path)
{
    Peer peer = {PROTOCOL_UNIX, .path = path};
    Attempt attempt = {operation_for(report->rights), path, .rights = report->rights,
                       .deny_rule = deny_rule_for(pending, report, path),
                       .advice = ADVICE[report->cause]};
    if (action_of(pending) == ACTION_BIND) {
        attempt.operation = OPERATION_LISTEN;
        attempt.peer = &peer;
    }
    const Grant *grant = plan_decide(pending->plan, path, report->rights).grant;
    if (report->cause == CAUSE_NONE)
        report_access(pending, attempt, LAYER_EBPF, grant ? grant->line : 0);
    else
        report_refusal(pending, attempt, LAYER_EBPF);
}

/* Where the name was taken, the open went on to the file, and was judged there. */
static void take_new_file(PendingSyscall *pending, const Report *report, const char *path)
{
    Resolved file = plan_private_grant(pending->plan, path) ? (Resolved){.error = ENOENT}
                                                            : resolve_fully(pending, path);
    if ((file.error && !file.links.count) || report->cause == CAUSE_SET_ID)
        take_file(pending, report, path);
}

static void take_at_link(PendingSyscall *pending, const Report *report, const char *path)
{
    Resolved file = resolve_meant(pending, path);
    if (!is_in_vain(pending, &file)) {
        take_file(pending, report, file.path);
        return;
    }
    report_refusal(pending,
                   (Attempt){OPERATION_WRITE, file.path, .rights = report->rights,
                             .deny_rule = deny_rule_for(pending, report, file.path),
                             .advice = "it would have failed anyway", .is_harmless = true},
                   LAYER_EBPF);
}

static void take_bound(PendingSyscall *pending, const Report *report, const char *name)
{
    (void)report;
    add_own_peer(pending, NULL, &(Peer){PROTOCOL_UNIX, .path = name});
}

static void take_peer(PendingSyscall *pending, const Report *report, const char *path)
{
    const Plan *plan = pending->plan;
    Peer peer = {report->kind == REPORT_UNIX ? PROTOCOL_UNIX
                 : report->is_udp            ? PROTOCOL_UDP
                                             : PROTOCOL_TCP,
                 .port = report->number, .path = path};
    memcpy(&peer.address, report->address, sizeof peer.address);
    Attempt attempt = {report->kind == REPORT_LISTEN ? OPERATION_LISTEN : OPERATION_CONNECT,
                       peer_text(&pending->arena, &peer), .peer = &peer};
    const Endpoint *endpoint = endpoint_for(plan->connects, &peer);
    if (report->cause == CAUSE_NONE)
        report_access(pending, attempt, LAYER_EBPF, endpoint ? endpoint->line : 0);
    else if (report->kind == REPORT_LISTEN)
        report_refusal(pending, attempt, LAYER_EBPF);
    else
        refuse_peer(pending, &peer, *path == '/' ? plan_deny_at(plan, path, RIGHT_READ) : NULL,
                    LAYER_EBPF);
}

static void take_signal(PendingSyscall *pending, const Report *report, const char *path)
{
    (void)path;
    report_signal(pending, (pid_t)report->number, report->signal, LAYER_EBPF);
}

static void take_syscall(PendingSyscall *pending, const Report *report, const char *path)
{
    (void)path;
    report_refusal(
        pending,
        (Attempt){OPERATION_SYSCALL, syscall_name(pending), .advice = ADVICE[report->cause]},
        LAYER_EBPF);
}

static void (*const TAKERS[])(PendingSyscall *, const Report *, const char *) = {
    [REPORT_FILE] = take_file,       [REPORT_NEW_FILE] = take_new_file,
    [REPORT_MISSED] = take_miss,     [REPORT_AT_LINK] = take_at_link,
    [REPORT_UNIX] = take_peer,       [REPORT_CONNECT] = take_peer,
    [REPORT_LISTEN] = take_peer,     [REPORT_SIGNAL] = take_signal,
    [REPORT_SYSCALL] = take_syscall, [REPORT_FAILED] = take_miss,
    [REPORT_BOUND] = take_bound,
};

ReportOutcome reports_take(Supervisor *supervisor, const Report *report, size_t text_size)
{
    const char *texts = (const char *)(report + 1);
    PendingSyscall pending = {supervisor, supervisor->sandbox->plan,
                              notification_of_syscall((pid_t)report->pid, report->syscall),
                              .tally = report->tally < MAX_TALLIES ? report->tally + 1U : 0};
    pending.exe = plain_text(&pending.arena, texts, report->exe_length);
    if (report->kind < COUNT(TAKERS) && report->cause < CAUSE_COUNT)
        TAKERS[report->kind](
            &pending, report,
            plain_text(&pending.arena, texts + report->exe_length, text_size - report->exe_length));
    arena_free(&pending.arena);
    return !pending.is_reported     ? OUTCOME_IGNORED
           : pending.has_own_record ? OUTCOME_NEW
                                    : OUTCOME_REPEAT;
}
