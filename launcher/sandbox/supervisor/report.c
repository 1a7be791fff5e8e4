#include "sandbox/supervisor/report.h"

#include "base/path.h"
#include "base/process.h"
#include "base/syscall_names.h"
#include "sandbox/supervisor/launcher.h"

const char *exe_of(PendingSyscall *pending)
{
    if (pending->exe)
        return pending->exe;
    char path[PATH_MAX];
    ssize_t length =
        readlink(proc_path(pending->notification.thread, "exe").text, path, sizeof path);
    return arena_slice(&pending->arena, path, length < 0 ? 0 : (size_t)length);
}

const char *known_name(PendingSyscall *pending)
{
    const Notification *notification = &pending->notification;
    return notification->call
               ? notification->call->name
               : syscall_name_of(&pending->arena, notification->architecture, notification->number);
}

const char *syscall_name(PendingSyscall *pending)
{
    return known_name(pending)
               ?: arena_format(&pending->arena, "syscall_%d", pending->notification.number);
}

/* From 1, and 0 for one that is not the plan's. */
static unsigned number_of(const Plan *plan, const DenyRule *rule)
{
    for_each(own, plan->deny_rules)
        if (own == rule)
            return (unsigned)(own - plan->deny_rules.items) + 1;
    return 0;
}

static unsigned report(PendingSyscall *pending, const Attempt *attempt, const char *layer,
                       AttemptFacts facts)
{
    const Peer *peer = attempt->peer ?: &(Peer){0};
    pid_t thread = pending->notification.thread;
    ProcessStatus status;
    facts.operation = attempt->operation;
    facts.rights = attempt->rights;
    facts.is_harmless = attempt->is_harmless;
    facts.has_peer = attempt->peer;
    facts.protocol = peer->protocol;
    facts.address = peer->address;
    facts.port = peer->port;
    facts.pid = process_status(thread, &status) ? status.process : thread;
    facts.deny_rule = number_of(pending->plan, attempt->deny_rule);
    facts.tally = pending->tally;
    const char *texts[ATTEMPT_TEXTS] = {
        [ATTEMPT_TARGET] = attempt->target,
        [ATTEMPT_EXE] = exe_of(pending),
        [ATTEMPT_LAYER] = layer,
        [ATTEMPT_SYSCALL] = syscall_name(pending),
        [ATTEMPT_ADVICE] = attempt->advice,
        [ATTEMPT_EXCUSE] = attempt->excuse,
        [ATTEMPT_PEER_PATH] = peer->path,
        [ATTEMPT_DENIED_FOR] = attempt->deny_rule ? attempt->deny_rule->why : NULL,
    };
    unsigned verdict =
        launcher_ask(pending->supervisor,
                     &(Message){MESSAGE_ATTEMPT, .attempt = facts, .texts = {texts, COUNT(texts)}});
    pending->is_reported = true;
    pending->has_own_record = verdict & VERDICT_IS_NEW;
    return verdict;
}

bool report_refusal(PendingSyscall *pending, Attempt attempt, const char *layer)
{
    return report(pending, &attempt, layer, (AttemptFacts){0}) & VERDICT_IS_PROBE;
}

void report_access(PendingSyscall *pending, Attempt attempt, const char *layer, int line)
{
    report(pending, &attempt, layer, (AttemptFacts){.is_allowed = true, .line = line});
}

long refuse_syscall(PendingSyscall *pending, int error, const char *advice)
{
    report_refusal(pending, (Attempt){OPERATION_SYSCALL, syscall_name(pending), .advice = advice},
                   "seccomp");
    return -error;
}

long excuse_syscall(PendingSyscall *pending, int error, const char *reason)
{
    report_refusal(
        pending,
        (Attempt){OPERATION_SYSCALL, syscall_name(pending), .advice = reason, .is_harmless = true},
        "seccomp");
    return -error;
}

int check_read(PendingSyscall *pending, int fault)
{
    if (fault != -EPERM || !notification_is_valid(&pending->notification))
        return fault;
    return (int)refuse_syscall(pending, EACCES,
                               "the supervisor may not read this process's arguments, and refuses "
                               "what it cannot judge: make its program readable, and keep "
                               "kernel.yama.ptrace_scope below 2");
}
