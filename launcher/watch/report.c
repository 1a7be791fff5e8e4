/* Turns what the handlers refuse, or are to note, into events. */
#include "base/path.h"
#include "base/process.h"
#include "plan/databases.h"
#include "watch/inquiry.h"

const char *exe_of(Inquiry *inquiry)
{
    if (inquiry->exe)
        return inquiry->exe;
    char path[PATH_MAX];
    ssize_t length = readlink(proc_path(inquiry->notice.thread, "exe").text, path, sizeof path);
    return arena_slice(&inquiry->arena, path, length < 0 ? 0 : (size_t)length);
}

static const char *kept(Arena *arena, const char *text)
{
    return text ? arena_copy(arena, text) : NULL;
}

/* The caller chooses the redacted values, and must not blot out what it has had the tool try. So
 * they go only from a name that the host does not have. */
static const char *shown_target(Inquiry *inquiry, const char *target)
{
    const Supervision *supervision = inquiry->watch->supervision;
    Arena *arena = &inquiry->arena;
    struct stat status;
    if (supervision->redacted->count && strchr("/@", *target) && lstat(target, &status) < 0) {
        const char *name = path_name(target);
        target = arena_format(arena, "%.*s%s", (int)(name - target), target,
                              scrub_text(supervision->redacted, arena, name));
    }
    return scrub_text(supervision->secrets, arena, target);
}

static void add_event(Inquiry *inquiry, EventKind kind, const Attempt *attempt, Event details,
                      int line)
{
    Supervision *supervision = inquiry->watch->supervision;
    const Plan *plan = inquiry->plan;
    Arena *arena = supervision->arena;
    Attempt shown = *attempt;
    shown.target = shown_target(inquiry, attempt->target);
    shown.exe = scrub_text(supervision->secrets, &inquiry->arena, attempt->exe);
    Event *event = events_note(supervision->events, arena, plan, kind, &shown, &inquiry->counted);
    if (!event)
        return;
    ProcessStatus status;
    event->pid =
        process_status(inquiry->notice.thread, &status) ? status.process : inquiry->notice.thread;
    event->syscall = kept(arena, attempt->syscall);
    event->layer = details.layer;
    event->excuse = kept(arena, details.excuse);
    event->rule = manifest_rule(arena, plan->manifest, line ?: plan->tool->line);
    if (kind != EVENT_ACCESS)
        event->hint = kept(arena, scrub_text(supervision->secrets, &inquiry->arena,
                                             attempt_hint(&inquiry->arena, plan, &shown)));
    if (!supervision->record(supervision->recorder, kind, event))
        inquiry->watch->must_end = true;
}

/* Returns whether there is one. */
static bool show_to_observer(const Plan *plan, const Attempt *attempt, bool is_allowed)
{
    if (plan->observer)
        plan->observer->observe(plan->observer->context, plan, attempt, is_allowed);
    return plan->observer;
}

bool report_refusal(Inquiry *inquiry, Attempt attempt, const char *layer)
{
    attempt.exe = exe_of(inquiry);
    attempt.syscall = syscall_name(inquiry);
    const char *excuse = attempt_excuse(inquiry->plan, &attempt);
    show_to_observer(inquiry->plan, &attempt, false);
    add_event(inquiry, excuse ? EVENT_PROBE : EVENT_VIOLATION, &attempt,
              (Event){.layer = layer, .excuse = excuse}, attempt.fence ? attempt.fence->line : 0);
    if (!excuse && inquiry->plan->tool->on_violation.value == ON_VIOLATION_KILL)
        inquiry->watch->must_end = true;
    return excuse;
}

void report_access(Inquiry *inquiry, Attempt attempt, const char *layer, int line)
{
    attempt.exe = exe_of(inquiry);
    attempt.syscall = syscall_name(inquiry);
    /* A grant on a database covers its side files. */
    const char *database = inquiry->plan->observer && attempt.rights == RIGHT_READ
                               ? database_beside(&inquiry->arena, attempt.target)
                               : NULL;
    if (database && database_kind_at(database))
        return;
    if (!show_to_observer(inquiry->plan, &attempt, true))
        add_event(inquiry, EVENT_ACCESS, &attempt, (Event){.layer = layer}, line);
}

long refuse_syscall(Inquiry *inquiry, int error, const char *advice)
{
    report_refusal(inquiry, (Attempt){OPERATION_SYSCALL, syscall_name(inquiry), .advice = advice},
                   "seccomp");
    return -error;
}

long excuse_syscall(Inquiry *inquiry, int error, const char *reason)
{
    report_refusal(
        inquiry,
        (Attempt){OPERATION_SYSCALL, syscall_name(inquiry), .advice = reason, .is_harmless = true},
        "seccomp");
    return -error;
}

int check_read(Inquiry *inquiry, int fault)
{
    if (fault != -EPERM || !notice_is_valid(&inquiry->notice))
        return fault;
    return (int)refuse_syscall(inquiry, EACCES,
                               "the supervisor may not read this process's arguments, and refuses "
                               "what it cannot judge: make its program readable, and keep "
                               "kernel.yama.ptrace_scope below 2");
}
