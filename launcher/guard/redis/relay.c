#include "guard/redis/relay.h"

#include <poll.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "guard/redis/filter.h"

/* A client may send a whole pipeline before it reads a reply, so these are generous. */
#define MOST_WAITING_BYTES (64 * MIB)
#define MOST_HELD_BYTES (64 * MIB)

enum {
    BLOCKED_MS = 1000
};

static Pending *first_of(const PendingQueue *queue)
{
    return queue->first < queue->items.size ? (Pending *)(queue->items.data + queue->first) : NULL;
}

static size_t bytes_in(const PendingQueue *queue)
{
    return queue->items.size - queue->first;
}

static void remove_first(PendingQueue *queue)
{
    queue->first += sizeof(Pending);
    if (queue->first >= bytes_in(queue)) {
        buffer_drop(&queue->items, queue->first);
        queue->first = 0;
    }
}

static PendingQueue *answered_queue(Relay *relay)
{
    return relay->is_in_exec ? &relay->queued : &relay->sent;
}

static void remove_answered(Relay *relay)
{
    remove_first(answered_queue(relay));
    relay->is_in_exec &= bytes_in(&relay->queued) > 0;
}

static void record(const Relay *relay, const Pending *pending, const char *error, uint64_t rows)
{
    if (pending->counts)
        record_outcome(relay->connection->guard, pending->counts, pending->sent_us, error, rows);
}

/* An error's first word, where that is a code. */
static void record_reply(const Relay *relay, const Pending *pending, const Header *header)
{
    char code[sizeof pending->counts->error] = "ERR";
    size_t size = header->type == '-' ? strspn(header->text.data, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") : 0;
    if (size > 1)
        snprintf(code, sizeof code, "%.*s", (int)size, header->text.data);
    record(relay, pending, resp_is_error(header->type) ? code : NULL, header->count);
}

static void drop_transaction(Relay *relay, const char *code)
{
    for (; first_of(&relay->queued); remove_first(&relay->queued))
        record(relay, first_of(&relay->queued), code, 0);
    relay->state.is_in_multi = false;
}

static bool says(const Header *header, const char *status)
{
    return header->type == '+' && resp_is((RespValue){.text = header->text}, status);
}

/* False where the server cannot mean what it says. */
static bool follow_state(Relay *relay, Role role, const Header *header)
{
    ServerState *state = &relay->state;
    relay->was_ok = says(header, "OK") || says(header, "RESET");
    if (role == ROLE_EXEC && header->count) {
        state->is_in_multi = false;
        relay->is_in_exec = true;
        return header->count == bytes_in(&relay->queued) / sizeof(Pending);
    }
    if (role == ROLE_EXEC)
        drop_transaction(relay, "EXECABORT");
    if (relay->was_ok && (role == ROLE_DISCARD || role == ROLE_RESET))
        drop_transaction(relay, "DISCARDED");
    if (relay->was_ok && role == ROLE_RESET)
        *state = (ServerState){0};
    if (role == ROLE_HELLO && header->count)
        state->speaks_resp3 = header->type == '%';
    state->is_in_multi |= relay->was_ok && role == ROLE_MULTI;
    state->is_monitoring |= relay->was_ok && role == ROLE_MONITOR;
    return true;
}

/* A reply that is held keeps its command in the queue until it is whole. */
static bool begin_reply(Relay *relay, const Header *header)
{
    relay->reply_left = 1;
    if (!first_of(answered_queue(relay))) /* it may say why it hangs up */
        return header->type == '-';
    Pending pending = *first_of(answered_queue(relay));
    bool is_queued = relay->state.is_in_multi && says(header, "QUEUED");
    relay->is_holding = pending.role == ROLE_OWN ||
                        (pending.is_filtered && !is_queued && !resp_is_error(header->type));
    if (relay->is_holding)
        buffer_cut(&relay->held, 0);
    else
        remove_answered(relay);
    if (is_queued) {
        buffer_add(&relay->queued.items, &pending, sizeof pending);
        return pending.role != ROLE_OWN && pending.role != ROLE_EXEC;
    }
    record_reply(relay, &pending, pending.is_filtered && header->count ? &(Header){0} : header);
    return follow_state(relay, pending.role, header);
}

static bool release_held(Relay *relay)
{
    Role role = first_of(answered_queue(relay))->role;
    remove_answered(relay);
    relay->is_holding = false;
    if (role == ROLE_OWN)
        return true;
    SCOPED(buffer_free) Buffer held = {0};
    buffer_move(&held, &relay->held);
    if (held.size <= MOST_HELD_BYTES)
        return filter_reply(relay->rules, role, resp_next(&(Bytes){held.data, held.size}),
                            &relay->connection->tool.out);
    buffer_add_text(&relay->connection->tool.out,
                    "-ERR Reach's guard filters a reply of at most 64 MiB; use SCAN with a smaller "
                    "COUNT, or a narrower pattern\r\n");
    return true;
}

/* The server confirms each channel, with the number of subscriptions that are left. That number
 * is of channels and patterns together, or of shard channels. */
static void take_confirmation(Relay *relay, const KnownCommand *known, RespValue confirmation)
{
    int64_t *counts = relay->state.subscriptions;
    SubscriptionKind kind = known->subscription;
    int64_t total = 0;
    resp_next(&confirmation.text);
    resp_next(&confirmation.text);
    resp_number(resp_next(&confirmation.text).text, &total);
    int64_t others = kind == SUBSCRIPTION_SHARD     ? 0
                     : kind == SUBSCRIPTION_PATTERN ? counts[SUBSCRIPTION_CHANNEL]
                                                    : counts[SUBSCRIPTION_PATTERN];
    counts[kind] = MAX(MAX(total, 0) - others, 0);
    Pending *pending = first_of(answered_queue(relay));
    if (pending && pending->role == known->role && pending->subscription == kind &&
        (pending->channels ? !--pending->channels : !counts[kind])) {
        record(relay, pending, NULL, 0);
        remove_answered(relay);
    }
}

static bool is_subscription(Role role)
{
    return role == ROLE_SUBSCRIBE || role == ROLE_UNSUBSCRIBE;
}

/* In version 2 a message is an array, and a subscriber can get no other array but a pong. */
static bool arrays_are_messages(Relay *relay)
{
    const int64_t *counts = relay->state.subscriptions;
    const Pending *pending = first_of(answered_queue(relay));
    return !relay->state.speaks_resp3 && !relay->reply_left &&
           (counts[0] || counts[1] || counts[2] || (pending && is_subscription(pending->role)));
}

/* `whole` starts at the header, and `inside` after it. */
static Parse look_for_message(Relay *relay, const Header *header, Bytes whole, Bytes inside)
{
    relay->is_in_message = header->type == '>' || header->type == '|' ||
                           (relay->state.is_monitoring && header->type == '+' &&
                            *header->text.data >= '0' && *header->text.data <= '9');
    if (!header->count ||
        !(header->type == '>' || (header->type == '*' && arrays_are_messages(relay))))
        return PARSE_DONE;
    RespValue first = resp_next(&inside);
    char name[sizeof "punsubscribe" + 1] = "";
    memcpy(name, first.text.data, MIN(first.text.size, sizeof name - 1));
    const KnownCommand *known = known_command(WORDS(word_of(name)));
    RespValue confirmation = is_subscription(known->role) ? resp_next(&whole) : first;
    if (!confirmation.type)
        return whole.size < 2 * MOST_COMMAND_BYTES ? PARSE_PARTIAL : PARSE_FAILED;
    if (is_subscription(known->role))
        take_confirmation(relay, known, confirmation);
    relay->is_in_message |= !equal(name, "pong");
    return PARSE_DONE;
}

static void pass_bytes(Relay *relay, size_t size)
{
    Channel *server = &relay->connection->server;
    if (relay->is_in_message || !relay->is_holding)
        channel_put(&relay->connection->tool, channel_data(server), size);
    else if (relay->held.size <= MOST_HELD_BYTES)
        buffer_add(&relay->held, channel_data(server), size);
    channel_take(server, size);
}

static Parse pass_header(Relay *relay)
{
    Channel *server = &relay->connection->server;
    Bytes whole = {channel_data(server), channel_size(server)};
    Bytes rest = whole;
    Header header;
    Parse parse = header_read(&rest, &header);
    if (parse == PARSE_DONE && !relay->message_left)
        parse = look_for_message(relay, &header, whole, rest);
    if (parse != PARSE_DONE)
        return parse;
    if (relay->is_in_message) {
        /* An attribute is about the value after it, and takes no place of its own. */
        relay->message_left += header.count - (relay->message_left && header.type != '|');
    } else {
        bool is_first = !relay->reply_left;
        bool was_in_exec = relay->is_in_exec;
        if (is_first && !begin_reply(relay, &header))
            return PARSE_FAILED;
        bool opens_exec = relay->is_in_exec && !was_in_exec;
        relay->reply_left += (opens_exec ? 0 : header.count) - 1;
    }
    relay->payload_left = header.payload;
    pass_bytes(relay, whole.size - rest.size);
    return PARSE_DONE;
}

static bool is_between_values(const Relay *relay)
{
    return !relay->payload_left && !relay->message_left && !relay->reply_left;
}

static void pass_deferred(Relay *relay)
{
    if (relay->deferred.size && is_between_values(relay)) {
        channel_put(&relay->connection->tool, relay->deferred.data, relay->deferred.size);
        buffer_free(&relay->deferred);
    }
}

static bool pass_replies(Relay *relay)
{
    Channel *server = &relay->connection->server;
    while (channel_size(server)) {
        size_t size = MIN(relay->payload_left, channel_size(server));
        Parse parse = size ? PARSE_DONE : pass_header(relay);
        if (parse != PARSE_DONE)
            return parse == PARSE_PARTIAL;
        pass_bytes(relay, size);
        relay->payload_left -= size;
        if (relay->is_holding && is_between_values(relay) && !release_held(relay))
            return false;
        pass_deferred(relay);
    }
    return true;
}

/* Or a BLPOP would take an element for a tool that has left. With more commands to send, the guard
 * first waits to see whether this one does block. */
static void pass_on_end(Relay *relay)
{
    Channel *server = &relay->connection->server;
    channel_write(server);
    if (!channel_backlog(server) && !channel_has_pending(server) &&
        poll(&(struct pollfd){server->fd, POLLIN}, 1, relay->has_sent_all ? 0 : BLOCKED_MS) == 0)
        shutdown(server->fd, SHUT_WR);
}

bool relay_wait(Relay *relay)
{
    Connection *connection = relay->connection;
    Channel *tool = &connection->tool;
    const Pending *pending = first_of(&relay->sent);
    if (tool->has_ended && pending && pending->blocks && !relay->has_stopped)
        pass_on_end(relay);
    relay->has_stopped =
        relay->has_stopped ||
        !connection_wait(connection, !tool->has_ended && channel_size(tool) < MOST_WAITING_BYTES);
    if (!relay->has_stopped && !pass_replies(relay)) {
        relay_answer(relay, '-',
                     "ERR Reach's guard cannot follow the server's reply; check that the endpoint "
                     "is Redis, and is written as rediss:// if it has TLS");
        relay->has_stopped = true;
    }
    return !relay->has_stopped;
}

bool relay_settle(Relay *relay)
{
    while ((bytes_in(&relay->sent) || relay->is_in_exec || relay->reply_left ||
            (relay->payload_left && !relay->is_in_message)) &&
           relay_wait(relay))
        continue;
    return !relay->has_stopped;
}

bool relay_is_full(const Relay *relay)
{
    return bytes_in(&relay->sent) + channel_backlog(&relay->connection->tool) +
               relay->deferred.size >
           2 * MOST_WAITING_BYTES;
}

void relay_send(Relay *relay, Words words, Pending pending)
{
    resp_add_command(&relay->connection->server.out, words);
    buffer_add(&relay->sent.items, &pending, sizeof pending);
}

RespValue relay_ask(Relay *relay, Words words)
{
    relay_send(relay, words, (Pending){.role = ROLE_OWN});
    bool has_reply = relay_settle(relay);
    return resp_next(&(Bytes){has_reply ? relay->held.data : "", has_reply ? relay->held.size : 0});
}

void relay_answer(Relay *relay, char type, const char *text)
{
    if (relay->has_stopped)
        return;
    buffer_add(&relay->deferred, &type, 1);
    for (const char *at = text; *at; at++)
        buffer_add(&relay->deferred, (unsigned char)*at < ' ' ? " " : at, 1);
    buffer_add_text(&relay->deferred, "\r\n");
    pass_deferred(relay);
}

void relay_reject(Relay *relay, const char *error)
{
    if (relay_settle(relay) && relay->state.is_in_multi)
        relay_ask(relay, WORDS(word_of("refused-by-reach")));
    relay_answer(relay, '-', error);
}

void relay_free(Relay *relay)
{
    buffer_free(&relay->sent.items);
    buffer_free(&relay->queued.items);
    buffer_free(&relay->held);
    buffer_free(&relay->deferred);
}
