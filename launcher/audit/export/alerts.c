#include "audit/export/alerts.h"

#include <inttypes.h>
#include <sys/param.h>

#include "audit/journal/events.h"
#include "audit/journal/match.h"
#include "audit/query/calls.h"
#include "audit/query/cursor.h"
#include "base/clock.h"
#include "base/value.h"

enum {
    MOST_IDS = 20,
    BUILT_IN_BURST_MS = 5 * 60 * 1000,
    RECORDS_BETWEEN_SWEEPS = 10000,
};

#define BUILT_IN(text)                                                                             \
    {                                                                                              \
        .name = {text}, .count = {1}, .within = {BUILT_IN_BURST_MS}, .priority = { "P1" }          \
    }

static const CallRule UNRECORDED = BUILT_IN(ALERT_UNRECORDED);
static const CallRule REWRITTEN = BUILT_IN(ALERT_REWRITTEN);

json_t *alerts_outbox(const Alerter *alerter)
{
    return json_part(alerter->memory, "outbox", json_array);
}

/* One more match of a rule. */
typedef struct {
    const CallRule *rule;
    uint64_t ms;
    const json_t *call;  /* or NULL */
    const char *message; /* for a rule that is built in */
} Match;

static const char *describe(Arena *arena, const Alerter *alerter, Match match, const json_t *group)
{
    const CallRule *rule = match.rule;
    SCOPED_JSON json_t *call = call_for_display(match.call);
    Hit hit = condition_hit(rule, alerter->manifest, call);
    const char *agent = json_text_at(call, "agent");
    const char *last = arena_format(
        arena, "%s%s%s: %s", json_text_at(call, "tool"), *agent ? " for " : "", agent,
        hit.target ? arena_format(arena, "%s %s", hit.operation, json_string_value(hit.target))
                   : arena_format(arena, "%s (%s)", json_text_at(call, "status"),
                                  json_text_at(call, "reason")));
    if (rule->targets.count && !hit.target)
        last = arena_format(
            arena, "%s; %" PRIu64 " events were dropped, and any may have had the target", last,
            json_count_at(call, "events_dropped") + json_count_at(call, "requests_unlisted"));
    const char *who = value_listed(arena, group, ", ");
    return rule->count.value == 1
               ? last
               : arena_format(arena, "%" PRIu64 " calls within %s%s%s; the last was %s",
                              rule->count.value,
                              amount_format(arena, UNIT_MILLISECONDS, rule->within.value),
                              *who ? " by " : "", who, last);
}

static void fire(Alerter *alerter, Match match, json_t *group, const json_t *recent)
{
    static const char *const OF_THE_CALL[] = {"reach_id",  "tool",       "agent",  "user",
                                              "session",   "request_id", "status", "reason",
                                              "exit_code", "failed"};
    SCOPED(arena_free) Arena arena = {0};
    const CallRule *rule = match.rule;
    json_t *ids = json_array();
    for (size_t i = json_array_size(recent) - MIN(json_array_size(recent), MOST_IDS);
         i < json_array_size(recent); i++)
        json_array_append(ids, json_array_get(json_array_get(recent, i), 1));
    json_t *alert =
        json_pack("{so so ss so sI sO so}", "alert", json_name(rule->name.text), "priority",
                  json_name(rule->priority.text), "time", timestamp_of(match.ms).text, "host",
                  json_name(alerter->host), "count", (json_int_t)rule->count.value, "by", group,
                  "reach_ids", ids);
    const char *key = value_key(&arena, alert);
    json_object_update_new(
        alert, json_pack("{ss# so so}", "alert_id", digest_of(key, strlen(key)).hex, 32, "rule",
                         json_name(manifest_rule(&arena, alerter->manifest, rule->line)), "message",
                         match.message ? json_name(match.message)
                                       : json_string(describe(&arena, alerter, match, group))));
    for (size_t i = 0; i < COUNT(OF_THE_CALL); i++)
        json_object_set(alert, OF_THE_CALL[i], json_object_get(match.call, OF_THE_CALL[i]));
    json_object_set(alert, "target",
                    (json_t *)condition_hit(rule, alerter->manifest, match.call).target);
    json_array_append_new(alerts_outbox(alerter), alert);
}

static json_t *burst_of(Alerter *alerter, const CallRule *rule, const json_t *group)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *key = arena_format(&arena, "%s %s", rule->name.text, value_key(&arena, group));
    return json_part(json_part(alerter->memory, "bursts", json_object), key, json_object);
}

/* Returns whether the match starts a burst. One is over once the rule has not held for as long as
 * its window. */
static bool count_in(json_t *burst, Match match)
{
    const CallRule *rule = match.rule;
    json_t *recent = json_part(burst, "recent", json_array);
    json_int_t now = (json_int_t)match.ms;
    json_int_t within = (json_int_t)rule->within.value;
    json_array_append_new(recent,
                          json_pack("[I O*]", now, json_object_get(match.call, "reach_id")));
    while (json_array_size(recent) > rule->count.value ||
           llabs(now - json_integer_value(json_array_get(json_array_get(recent, 0), 0))) > within)
        json_array_remove(recent, 0);
    json_object_set_new(burst, "expires", json_integer(now + within));
    if (json_array_size(recent) < rule->count.value)
        return false;
    bool is_new = !json_object_get(burst, "held") ||
                  llabs(now - json_integer_value(json_object_get(burst, "held"))) > within;
    json_object_set_new(burst, "held", json_integer(now));
    return is_new;
}

/* A rule with no `by` also counts for each agent, or one's steady matches would hide another's. */
static void count_match(Alerter *alerter, Match match)
{
    const CallRule *rule = match.rule;
    bool is_wanted = match.ms >= json_count_at(alerter->memory, "since_ms");
    SCOPED_JSON json_t *group = condition_group(rule, match.call);
    json_t *burst = burst_of(alerter, rule, group);
    bool is_new = count_in(burst, match);
    if (is_new && is_wanted)
        fire(alerter, match, group, json_object_get(burst, "recent"));
    if (rule->by.count || match.message)
        return;
    SCOPED_JSON json_t *agent = json_pack("{sO?}", "agent", json_object_get(match.call, "agent"));
    json_t *own = burst_of(alerter, rule, agent);
    if (is_new)
        json_object_set(own, "held", json_object_get(burst, "held"));
    if (count_in(own, match) && is_wanted)
        fire(alerter, match, agent, json_object_get(own, "recent"));
}

void alerts_add_failure(Alerter *alerter, uint64_t ms, const char *message)
{
    count_match(alerter, (Match){&UNRECORDED, ms, .message = message});
}

static void add_loss(Alerter *alerter, uint64_t ms, Loss loss, uint64_t seq)
{
    SCOPED(arena_free) Arena arena = {0};
    if (!loss.last.seq || equal(json_text_at(alerter->memory, "lost"), loss.last.hash.hex))
        return;
    json_object_set_new(alerter->memory, "lost", json_string(loss.last.hash.hex));
    count_match(alerter, (Match){&REWRITTEN, ms, .message = loss_text(&arena, loss, seq)});
}

void alerts_check_end(Alerter *alerter, const Reader *reader)
{
    add_loss(alerter, realtime_ms(), reader->loss, reader->last_seq);
}

static void sweep(Alerter *alerter, uint64_t ms)
{
    json_t *bursts = json_part(alerter->memory, "bursts", json_object);
    const char *key;
    json_t *burst;
    void *next;
    json_object_foreach_safe(bursts, next, key, burst) if (json_count_at(burst, "expires") < ms)
        json_object_del(bursts, key);
}

/* The call with no event but the record's. */
static json_t *with_one_event(const ReplayStep *step)
{
    json_t *call = json_copy(step->call);
    for (EventKind kind = 0; kind < EVENT_KINDS; kind++)
        json_object_del(call, EVENT_LISTS[kind]);
    json_object_del(call, "requests");
    json_object_set_new(call, EVENT_LISTS[0],
                        json_pack("[O]", json_object_get(step->record, "event")));
    return call;
}

/* A rule that asks only for a target holds at the event, while the call still runs. */
static void apply_rules(Alerter *alerter, const ReplayStep *step, uint64_t ms)
{
    bool has_ended = call_has_ended(step->call);
    if (!has_ended && !json_object_get(step->record, "event"))
        return;
    SCOPED_JSON json_t *call = has_ended ? json_incref(step->call) : with_one_event(step);
    const char *id = json_text_at(call, "reach_id");
    json_t *counted = json_part(alerter->memory, "counted", json_object);
    for_each(rule, alerter->manifest->alerts) {
        if ((!has_ended && !rule->targets.count) ||
            json_object_get(json_object_get(counted, id), rule->name.text) ||
            !condition_holds(rule, alerter->manifest, call))
            continue;
        count_match(alerter, (Match){rule, ms, call});
        json_object_set_new(json_part(counted, id, json_object), rule->name.text, json_null());
    }
    if (has_ended)
        json_object_del(counted, id);
}

static const char *failure_in(const json_t *record)
{
    if (equal(json_text_at(record, "type"), "torn"))
        return "a record was left half written; `reach audit verify` says where";
    return equal(json_text_at(record, "reason"), ALERT_UNRECORDED)
               ? json_text_at(record, "message")
               : json_string_at(record, "kept_error");
}

typedef struct {
    Alerter *alerter;
    Cursor cursor;
    uint64_t last_ms; /* of the cursor's record */
    uint64_t seen_ms; /* where the cursor is lost, only its time tells what has been seen */
} Pass;

static bool take_record(void *context, const ReplayStep *step)
{
    Pass *pass = context;
    if (!step->record || !cursor_advance(&pass->cursor, step->line))
        return true;
    uint64_t ms = pass->last_ms = record_ms(step->record, "time");
    if (ms <= pass->seen_ms)
        return true;
    if (failure_in(step->record))
        count_match(pass->alerter, (Match){&UNRECORDED, ms, step->call, failure_in(step->record)});
    add_loss(pass->alerter, ms, loss_in(step->record), pass->cursor.head.seq - 1);
    if (step->call)
        apply_rules(pass->alerter, step, ms);
    if (pass->cursor.head.seq % RECORDS_BETWEEN_SWEEPS == 0)
        sweep(pass->alerter, ms);
    return true;
}

static bool find_start(Pass *pass, Reader *reader, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    json_t *memory = pass->alerter->memory;
    Cursor *cursor = &pass->cursor;
    *cursor = (Cursor){{json_count_at(memory, "seq")}, json_count_at(memory, "place")};
    digest_parse(json_text_at(memory, "hash"), &cursor->head.hash);
    uint64_t seq = cursor->head.seq;
    Digest journal = journal_identity(reader->segments.items[0].path);
    CursorStatus status = CURSOR_LOST;
    bool is_replaced = seq && !equal(journal.hex, json_text_at(memory, "journal"));
    if (!is_replaced && !cursor_find(cursor, reader, &status, error))
        return false;
    if (status == CURSOR_LOST) {
        *cursor = (Cursor){0};
        pass->seen_ms = pass->last_ms;
    }
    json_object_set_new(memory, "journal", json_string(journal.hex));
    if (status != CURSOR_FOUND)
        count_match(pass->alerter,
                    (Match){&REWRITTEN, realtime_ms(),
                            .message = arena_format(
                                &arena, "%s no longer has record %" PRIu64 " as it was: %s",
                                reader->folder, seq,
                                status == CURSOR_PRUNED
                                    ? "it was pruned, with later ones that no rule has seen"
                                    : "the journal was cut, rewritten or replaced")});
    return true;
}

bool alerts_read_journal(Alerter *alerter, CallLog *log, Error *error)
{
    Pass pass = {alerter, .last_ms = json_count_at(alerter->memory, "last_ms")};
    if (!find_start(&pass, &log->reader, error))
        return false;
    bool is_read =
        call_log_replay(log, cursor_next(&pass.cursor), "reading", NULL, take_record, &pass, error);
    json_object_update_new(alerter->memory,
                           json_pack("{sI sI ss sI}", "last_ms", (json_int_t)pass.last_ms, "seq",
                                     (json_int_t)pass.cursor.head.seq, "hash",
                                     pass.cursor.head.hash.hex, "place",
                                     (json_int_t)pass.cursor.position));
    return is_read;
}
