/* Turns what the handlers refuse, or are to note, into events. */
#include "base/path.h"
#include "base/process.h"
#include "policy/plan/databases.h"
#include "sandbox/supervisor/handlers.h"

const char *exe_of(PendingSyscall *pending)
{
    if (pending->exe)
        return pending->exe;
    char path[PATH_MAX];
    ssize_t length =
        readlink(proc_path(pending->notification.thread, "exe").text, path, sizeof path);
    return arena_slice(&pending->arena, path, length < 0 ? 0 : (size_t)length);
}

static const char *kept(Arena *arena, const char *text)
{
    return text ? arena_copy(arena, text) : NULL;
}

/* The caller chooses the redacted values, and must not blot out what it has had the tool try. So
 * they go only from a name that the host does not have. */
static const char *shown_target(PendingSyscall *pending, const char *target)
{
    const Supervision *supervision = pending->supervisor->supervision;
    Arena *arena = &pending->arena;
    struct stat status;
    if (supervision->redacted->count && strchr("/@", *target) && lstat(target, &status) < 0) {
        const char *name = path_name(target);
        target = arena_format(arena, "%.*s%s", (int)(name - target), target,
                              scrub_text(supervision->redacted, arena, name));
    }
    return scrub_text(supervision->secrets, arena, target);
}

static void add_event(PendingSyscall *pending, EventKind kind, const Attempt *attempt,
                      Event details, int line)
{
    Supervision *supervision = pending->supervisor->supervision;
    const Plan *plan = pending->plan;
    Arena *arena = supervision->arena;
    Attempt shown = *attempt;
    shown.target = shown_target(pending, attempt->target);
    shown.exe = scrub_text(supervision->secrets, &pending->arena, attempt->exe);
    Event *event = events_note(supervision->events, arena, plan, kind, &shown, &pending->counted);
    if (!event)
        return;
    ProcessStatus status;
    event->pid = process_status(pending->notification.thread, &status)
                     ? status.process
                     : pending->notification.thread;
    event->syscall = kept(arena, attempt->syscall);
    event->layer = details.layer;
    event->excuse = kept(arena, details.excuse);
    event->rule =
        manifest_rule(arena, pending->supervisor->sandbox->manifest, line ?: plan->declared.line);
    if (kind != EVENT_ACCESS)
        event->hint = kept(arena, scrub_text(supervision->secrets, &pending->arena,
                                             attempt_hint(&pending->arena, plan, &shown)));
    if (!supervision->record(supervision->recorder, kind, event))
        pending->supervisor->must_end = true;
}

/* Returns whether there is one. */
static bool show_to_observer(const Sandbox *sandbox, const Attempt *attempt, bool is_allowed)
{
    if (sandbox->observer)
        sandbox->observer->observe(sandbox->observer->context, sandbox->plan, attempt, is_allowed);
    return sandbox->observer;
}

bool report_refusal(PendingSyscall *pending, Attempt attempt, const char *layer)
{
    attempt.exe = exe_of(pending);
    attempt.syscall = syscall_name(pending);
    const char *excuse = attempt_excuse(pending->plan, &attempt);
    show_to_observer(pending->supervisor->sandbox, &attempt, false);
    add_event(pending, excuse ? EVENT_PROBE : EVENT_VIOLATION, &attempt,
              (Event){.layer = layer, .excuse = excuse},
              attempt.deny_rule ? attempt.deny_rule->line : 0);
    if (!excuse && pending->plan->declared.on_violation == ON_VIOLATION_KILL)
        pending->supervisor->must_end = true;
    return excuse;
}

void report_access(PendingSyscall *pending, Attempt attempt, const char *layer, int line)
{
    attempt.exe = exe_of(pending);
    attempt.syscall = syscall_name(pending);
    /* A grant on a database covers its side files. */
    const char *database = pending->plan->is_observed && attempt.rights == RIGHT_READ
                               ? database_beside(&pending->arena, attempt.target)
                               : NULL;
    if (database && database_kind_at(database))
        return;
    if (!show_to_observer(pending->supervisor->sandbox, &attempt, true))
        add_event(pending, EVENT_ACCESS, &attempt, (Event){.layer = layer}, line);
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
