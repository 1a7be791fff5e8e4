#include "call/attempts.h"

#include "base/path.h"
#include "base/url_path.h"
#include "bpf/slot.h"
#include "policy/plan/databases.h"
#include "policy/plan/request_target.h"
#include "policy/plan/sites.h"

#define CUT "..."

static const char *kept(Arena *arena, const char *text)
{
    return text ? arena_copy(arena, text) : NULL;
}

/* The end of a target that is itself a value: a Redis key, or a URL's path. Else "". */
static const char *value_in(Arena *arena, const char *target)
{
    RequestTarget parts;
    request_target_parse(arena, target, &parts);
    return parts.kind == NAMED_KEY || parts.kind == NAMED_PATH ? parts.name : "";
}

/* The guard cuts a long target, which may then end in the start of a redacted value. */
static const char *without_redacted(const AttemptLog *log, Arena *arena, const char *text)
{
    if (!ends_with(text, CUT))
        return scrub_text(log->redacted, arena, text);
    SCOPED(buffer_free) Buffer clean = {0};
    Scrub scrub = {log->redacted};
    scrub_more(&scrub, text, strlen(text) - strlen(CUT), &clean);
    text = arena_format(arena, "%s%s" CUT, buffer_text(&clean), scrub.held.size ? REDACTED : "");
    scrub_end(&scrub, &clean);
    return text;
}

/* Clients differ on which characters they escape. */
static const char *shown_value(const AttemptLog *log, Arena *arena, const char *value)
{
    const char *shown = without_redacted(log, arena, value);
    const char *plain = url_unescape(arena, shown, '?');
    const char *clean = without_redacted(log, arena, plain);
    return equal(clean, plain) ? shown : clean;
}

/* A hint or an answer may quote only the start of the path, and so only a part of a value. */
static const char *shown_text(const AttemptLog *log, Arena *arena, const char *text,
                              const Attempt *attempt)
{
    const char *value = text && log->redacted->count ? value_in(arena, attempt->target) : "";
    const char *start = *value ? strstr(text, arena_format(arena, "%.200s", value)) : NULL;
    const char *shown = start ? shown_value(log, arena, value) : value;
    if (start && !equal(shown, value)) {
        size_t length = 0;
        while (value[length] && start[length] == value[length])
            length++;
        text =
            arena_format(arena, "%.*s%.200s%s", (int)(start - text), text, shown, start + length);
    }
    return scrub_text(log->secrets, arena, text);
}

/* A placeholder is no server's address, so the name that it stands for takes its place. */
static const char *without_placeholder(const Plan *plan, Arena *arena, const char *target)
{
    for_each(endpoint, plan->connects)
        if (endpoint->name && address_is_placeholder(&endpoint->address) &&
            starts_with(target,
                        arena_format(arena, "%s:", address_text(arena, &endpoint->address))))
            return arena_format(arena, "%s%s", endpoint->name, strchr(target, ':'));
    return target;
}

/* The caller chooses the redacted values, and must not blot out what it has had the tool try. So
 * they go only from a name that the host does not have. Of one behind a closed folder, the
 * supervisor reports a read only if it is there. */
const char *shown_target(const AttemptLog *log, Arena *arena, const Attempt *attempt)
{
    const char *target = attempt->target;
    struct stat status;
    const char *value = log->redacted->count ? value_in(arena, target) : "";
    if (*value)
        target = arena_format(arena, "%.*s%s", (int)(strlen(target) - strlen(value)), target,
                              shown_value(log, arena, value));
    if (attempt->operation == OPERATION_CONNECT)
        target = without_placeholder(log->plan, arena, target);
    if (log->redacted->count && strchr("/@", *target) && lstat(target, &status) < 0 &&
        (errno != EACCES || (attempt->rights & RIGHT_NAME))) {
        const char *name = path_name(target);
        target = arena_format(arena, "%.*s%s", (int)(name - target), target,
                              scrub_text(log->redacted, arena, name));
    }
    return scrub_text(log->secrets, arena, target);
}

/* NULL for a number that is none. */
static Counted *tally_of(AttemptLog *log, unsigned number)
{
    if (!number || number > MAX_TALLIES)
        return NULL;
    log->tallied = log->tallied ?: arena_alloc(log->arena, MAX_TALLIES * sizeof *log->tallied);
    return &log->tallied[number - 1];
}

static unsigned add_event(AttemptLog *log, const Message *message, EventKind kind,
                          const Attempt *attempt, const char *excuse)
{
    SCOPED(arena_free) Arena arena = {0};
    const AttemptFacts *facts = &message->attempt;
    Attempt shown = *attempt;
    shown.target = shown_target(log, &arena, attempt);
    shown.exe = scrub_text(log->secrets, &arena, attempt->exe);
    Counted untallied;
    Event *event = events_note(log->events, log->arena, log->plan, kind, &shown,
                               tally_of(log, facts->tally) ?: &untallied);
    if (!event)
        return 0;
    int line = attempt->deny_rule ? attempt->deny_rule->line : facts->line;
    event->pid = facts->pid;
    event->syscall = kept(log->arena, attempt->syscall);
    event->layer = kept(log->arena, message_text(message, ATTEMPT_LAYER));
    event->excuse = kept(log->arena, excuse);
    event->answer =
        kept(log->arena, shown_text(log, &arena, message_text(message, ATTEMPT_ANSWER), attempt));
    event->statement = kept(
        log->arena, scrub_text(log->secrets, &arena, message_text(message, ATTEMPT_STATEMENT)));
    event->rule = manifest_rule(log->arena, log->manifest, line ?: log->tool->line);
    if (kind != EVENT_ACCESS)
        event->hint = kept(
            log->arena, shown_text(log, &arena, attempt_hint(&arena, log->plan, &shown), attempt));
    return VERDICT_IS_NEW | (log->append(log->context, kind, event) ? 0 : VERDICT_ENDS_CALL);
}

static unsigned take_refusal(AttemptLog *log, const Message *message, const Attempt *attempt)
{
    const char *excuse = attempt_excuse(log->plan, attempt);
    if (log->observer)
        log->observer->observe(log->observer->context, log->plan, attempt, false);
    unsigned verdict =
        add_event(log, message, excuse ? EVENT_PROBE : EVENT_VIOLATION, attempt, excuse);
    if (excuse)
        return verdict | VERDICT_IS_PROBE;
    return verdict |
           (log->plan->declared.on_violation == ON_VIOLATION_KILL ? VERDICT_ENDS_CALL : 0);
}

static unsigned take_access(AttemptLog *log, const Message *message, const Attempt *attempt)
{
    if (!log->observer)
        return add_event(log, message, EVENT_ACCESS, attempt, NULL);
    /* A grant on a database covers its side files. */
    SCOPED(arena_free) Arena arena = {0};
    const char *database =
        attempt->rights == RIGHT_READ ? database_beside(&arena, attempt->target) : NULL;
    if (!database || !database_kind_at(database))
        log->observer->observe(log->observer->context, log->plan, attempt, true);
    return 0;
}

unsigned attempts_take(AttemptLog *log, const Message *message)
{
    if (message->kind == MESSAGE_REPEATS) {
        const Counted *counted = tally_of(log, message->repeats.tally);
        events_repeat(log->events, counted ? *counted : (Counted){0}, message->repeats.times);
        return 0;
    }
    const AttemptFacts *facts = &message->attempt;
    const Plan *plan = log->plan;
    Peer peer = {facts->protocol, facts->address, facts->port,
                 message_text(message, ATTEMPT_PEER_PATH)};
    DenyRule unplanned = {.why = message_text(message, ATTEMPT_DENIED_FOR)};
    bool is_planned = facts->deny_rule && facts->deny_rule <= plan->deny_rules.count;
    Attempt attempt = {
        .operation = facts->operation,
        .target = message_text(message, ATTEMPT_TARGET),
        .exe = message_text(message, ATTEMPT_EXE),
        .rights = facts->rights,
        .syscall = message_text(message, ATTEMPT_SYSCALL),
        .deny_rule = is_planned      ? &plan->deny_rules.items[facts->deny_rule - 1]
                     : unplanned.why ? &unplanned
                                     : NULL,
        .peer = facts->has_peer ? &peer : NULL,
        .advice = message_text(message, ATTEMPT_ADVICE),
        .is_harmless = facts->is_harmless,
        .excuse = message_text(message, ATTEMPT_EXCUSE),
    };
    return (facts->is_allowed ? take_access : take_refusal)(log, message, &attempt);
}
