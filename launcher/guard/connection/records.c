#include "guard/connection/records.h"

#include <poll.h>

#include "base/text.h"
#include "sandbox/setup/guard.h"

enum {
    MOST_STATEMENTS = 1000, /* past which a request is told apart by its targets alone */
    LONGEST_COMMAND = 40,   /* unless its statement is as short as this */
    MOST_READ_FORMS = 5000, /* the rest of MOST_FORMS is kept for those that write */
    MOST_FORMS = 2 * MOST_READ_FORMS,
    MOST_TARGETS = 100,
    LONGEST_TEXT = 2000,
    LONGEST_TARGET = 400,
    MOST_VALUE_BYTES = 1 << 20,
};

typedef struct Records {
    json_t *numbers;             /* for each form, its place in `forms` */
    LIST(RequestCounts *) forms; /* of this turn */
    LIST(RequestCounts *)
    made; /* used again in turn, since a connection may still have an old one */
    size_t uses;
    RequestCounts unlisted;
    size_t value_bytes;
} Records;

/* Each function here that is not static takes the lock. */
static Records *records_of(Guard *guard)
{
    if (!guard->records) {
        guard->records = arena_alloc(&guard->arena, sizeof(Records));
        guard->records->numbers = json_object();
        guard->records->forms.items = allocate(MOST_FORMS * sizeof(RequestCounts *));
    }
    return guard->records;
}

static void send_counts(Guard *guard, MessageKind last)
{
    const Records *records = records_of(guard);
    int number = 0;
    for_each(counts, records->forms)
        message_send(guard->launcher,
                     &(Message){MESSAGE_REQUEST_COUNTS, ++number, .counts = **counts});
    if (records->unlisted.sent)
        message_send(guard->launcher,
                     &(Message){MESSAGE_REQUEST_COUNTS, .counts = records->unlisted});
    message_send(guard->launcher, &(Message){last, true});
}

/* Where the call ends, the tool is left unanswered, and so gets no further before it is killed. */
static void ask_launcher(Guard *guard, const Message *message)
{
    SCOPED(message_free) Message verdict = {0};
    if (message_send(guard->launcher, message) && message_receive(guard->launcher, &verdict) &&
        !(verdict.number & VERDICT_ENDS_CALL))
        return;
    send_counts(guard, MESSAGE_DONE);
    /* The lock stays taken, which stops every other thread too. */
    poll(&(struct pollfd){GUARD_SUPERVISOR_FD, POLLRDHUP}, 1, -1);
    _exit(0);
}

/* Whole characters, and a sign that more followed. */
static const char *clipped(Arena *arena, const char *text, size_t most)
{
    if (!text || strnlen(text, most + 1) <= most)
        return text;
    while (most && (text[most] & 0xc0) == 0x80)
        most--;
    return arena_format(arena, "%.*s...", (int)most, text);
}

void record_refusal(Connection *connection, Refusal refusal)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *texts[ATTEMPT_TEXTS] = {
        clipped(&arena, refusal.target, LONGEST_TARGET),
        connection->exe,
        LAYER_GUARD,
        [ATTEMPT_ADVICE] = clipped(&arena, refusal.hint, LONGEST_TEXT),
        [ATTEMPT_EXCUSE] = refusal.excuse,
        [ATTEMPT_ANSWER] = clipped(&arena, refusal.message, LONGEST_TEXT),
        [ATTEMPT_STATEMENT] = clipped(&arena, refusal.statement, LONGEST_TEXT)};
    AttemptFacts facts = {refusal.operation, .pid = connection->pid, .line = refusal.line};
    SCOPED_LOCK(&connection->guard->lock);
    ask_launcher(connection->guard,
                 &(Message){MESSAGE_ATTEMPT, .attempt = facts, .texts = {texts, COUNT(texts)}});
}

static RequestCounts *known_form(const Records *records, Operation operation, Strings texts,
                                 Buffer *key)
{
    buffer_cut(key, 0);
    buffer_add(key, &operation, sizeof operation);
    for_each(text, texts)
        buffer_add(key, *text ?: "", strlen(*text ?: "") + 1);
    json_t *number = json_object_getn(records->numbers, key->data, key->size);
    return number ? records->forms.items[json_integer_value(number)] : NULL;
}

RequestCounts *record_form(Guard *guard, Operation operation, const char *statement,
                           Strings targets)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(buffer_free) Buffer key = {0};
    Strings texts = {0};
    list_add(&arena, &texts, clipped(&arena, statement, LONGEST_TEXT));
    for_each(target, targets)
        list_add(&arena, &texts, clipped(&arena, *target, LONGEST_TARGET));
    SCOPED_LOCK(&guard->lock);
    Records *records = records_of(guard);
    if (texts.count > MOST_TARGETS + 1) { /* so that an alert still counts on the others */
        texts.count = MOST_TARGETS + 1;
        records->unlisted.sent++;
    }
    RequestCounts *counts = known_form(records, operation, texts, &key);
    if (!counts && records->forms.count >= MOST_STATEMENTS && strlen(statement) > LONGEST_COMMAND) {
        texts.items[0] = NULL;
        counts = known_form(records, operation, texts, &key);
    }
    if (counts ||
        records->forms.count >= (operation == OPERATION_READ ? MOST_READ_FORMS : MOST_FORMS))
        return counts ?: &records->unlisted;
    json_object_setn_new_nocheck(records->numbers, key.data, key.size,
                                 json_integer((json_int_t)records->forms.count));
    if (records->made.count < 2 * (size_t)MOST_FORMS)
        list_add(&guard->arena, &records->made, arena_alloc(&guard->arena, sizeof *counts));
    counts = records->made.items[records->uses++ % (2 * (size_t)MOST_FORMS)];
    *counts = (RequestCounts){0};
    records->forms.items[records->forms.count++] = counts;
    ask_launcher(guard, &(Message){MESSAGE_REQUEST, (int)operation, .texts = texts});
    return counts;
}

uint64_t record_sent(Guard *guard, RequestCounts *counts, unsigned needs)
{
    SCOPED_LOCK(&guard->lock);
    counts->sent++;
    counts->needs |= needs;
    return monotonic_us();
}

void record_outcome(Guard *guard, RequestCounts *counts, uint64_t sent_us, const char *error,
                    uint64_t rows)
{
    uint64_t spent_us = monotonic_us() - sent_us;
    SCOPED_LOCK(&guard->lock);
    ++*(error ? &counts->failed : &counts->succeeded);
    *(error ? &counts->failed_us : &counts->succeeded_us) += spent_us;
    counts->rows += rows;
    if (error)
        snprintf(counts->error, sizeof counts->error, "%s", error);
}

void record_status(Guard *guard, RequestCounts *counts, uint64_t sent_us, const char *error,
                   unsigned status)
{
    record_outcome(guard, counts, sent_us, error, 0);
    SCOPED_LOCK(&guard->lock);
    counts->status = error ? counts->status : status;
}

bool record_wants_values(Guard *guard)
{
    if (!guard->keeps_values)
        return false;
    SCOPED_LOCK(&guard->lock);
    return records_of(guard)->value_bytes <= MOST_VALUE_BYTES;
}

void record_values(Guard *guard, const char *request)
{
    SCOPED_LOCK(&guard->lock);
    size_t *used = &records_of(guard)->value_bytes;
    *used += strlen(request) + sizeof "\"\", ";
    message_send(guard->launcher,
                 &(Message){MESSAGE_REQUEST_VALUES,
                            .texts = TEXTS(*used <= MOST_VALUE_BYTES ? request : NULL)});
}

void records_finish(Guard *guard)
{
    pthread_mutex_lock(&guard->lock);
    send_counts(guard, MESSAGE_DONE);
}

void records_turn(Guard *guard, const char *id, const char *traceparent)
{
    SCOPED_LOCK(&guard->lock);
    Records *records = records_of(guard);
    send_counts(guard, MESSAGE_TURN);
    json_object_clear(records->numbers);
    records->forms.count = records->value_bytes = 0;
    records->unlisted = (RequestCounts){0};
    guard->rows_changed = 0;
    guard->turn++;
    guard_set_trace(guard, id, traceparent);
}
