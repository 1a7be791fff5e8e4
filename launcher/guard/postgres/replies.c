#include "guard/postgres/replies.h"

#include <sys/param.h>

#include "guard/postgres/transaction.h"

enum {
    OLDEST_SERVER = 12
};

size_t pending_count(const PostgresSession *session)
{
    return session->pending.size / sizeof(Pending) - session->answered;
}

static Pending *pending_at(const PostgresSession *session, size_t index)
{
    return (Pending *)(void *)session->pending.data + session->answered + index;
}

Pending *expect(PostgresSession *session, char type)
{
    size_t count = pending_count(session);
    if (session->answered >= count) {
        buffer_drop(&session->pending, session->answered * sizeof(Pending));
        session->answered = 0;
    }
    buffer_add(&session->pending, &(Pending){type}, sizeof(Pending));
    session->is_open = true;
    return pending_at(session, count);
}

static void give_meaning(json_t *names, const char *name, json_t *value)
{
    if (value)
        json_object_set_new_nocheck(names, name, value);
    else
        json_object_del(names, name);
}

void rename_unless_failed(Pending *pending, json_t *names, const char *name, json_t *value)
{
    snprintf(pending->name, sizeof pending->name, "%s", name);
    pending->names = names;
    pending->before = json_incref(json_object_get(names, pending->name));
    give_meaning(names, pending->name, value);
}

/* `error` is the code of a failure, or NULL. */
static void settle(PostgresSession *session, Pending *pending, const char *error, uint64_t rows)
{
    if (pending->counts)
        record_outcome(session->connection->guard, pending->counts, pending->sent_us, error, rows);
    if (pending->names && error)
        give_meaning(pending->names, pending->name, pending->before);
    else
        json_decref(pending->before);
    *pending = (Pending){pending->type};
}

bool end_session(PostgresSession *session, const char *sqlstate, const char *message)
{
    if (!session->is_over && !session->passing)
        put_error(session->tool, (WireError){"FATAL", sqlstate, message});
    session->is_over = true;
    return false;
}

/* A failed constraint shows a row or a key, which the tool may be able to write and not to read, as
 * behind a view. */
static bool detail_may_leak(const RequestRules *rules, Packet error)
{
    const char *sqlstate = packet_field(error, 'C');
    const char *schema = packet_field(error, 's');
    const char *table = packet_field(error, 't');
    if (!equal(sqlstate, "23505"))
        return table_rules_line(rules) &&
               (starts_with(sqlstate, "23") || starts_with(sqlstate, "44"));
    return rules->deny_columns.count || rules_deny_table(rules, schema, table) ||
           (rules->allow_tables.line && !list_names(rules->allow_tables, schema, table, true));
}

void pass_error(PostgresSession *session, Packet error)
{
    bool hides_detail = detail_may_leak(&session->terms.rules, error);
    size_t begun = put_begin(session->tool, 'E');
    for (uint32_t code; (code = packet_number(&error, 1));) {
        const char *text = packet_text(&error);
        char moved[24];
        snprintf(moved, sizeof moved, "%lu",
                 strtoul(text, NULL, 10) + (unsigned)session->position_offset);
        if (code == 'D' && hides_detail)
            continue;
        put_number(session->tool, code, 1);
        put_text(session->tool, code == 'P' ? moved : text);
    }
    put_text(session->tool, "");
    put_end(session->tool, begun);
}

/* The server skips what follows, up to a Sync. */
static void take_error(PostgresSession *session, Packet error)
{
    const char *sqlstate = packet_field(error, 'C');
    size_t failed = 0;
    while (failed < pending_count(session) && !strchr("SQ", pending_at(session, failed)->type))
        failed++;
    if (!failed && pending_count(session))
        settle(session, pending_at(session, 0), sqlstate, 0);
    for (size_t i = failed; i-- > 0;)
        settle(session, pending_at(session, i), sqlstate, 0);
    session->answered += failed;
    session->has_failed = true;
    session->is_copying_in = false;
    if (equal(sqlstate, "25006") && session->terms.level == LEVEL_READ)
        record_refusal(session->connection,
                       (Refusal){OPERATION_WRITE, session->target,
                                 .hint =
                                     "a function tried to write, and the server's read-only "
                                     "transaction stopped it; declare permission_level: write"});
    if (session->is_asking && equal(packet_field(error, 'V'), "ERROR"))
        buffer_add(&session->failure, error.at, session->failure.size ? 0 : error.left);
    else
        pass_error(session, error);
}

static void take_setting(PostgresSession *session, Packet packet)
{
    const char *name = packet_text(&packet);
    const char *value = packet_text(&packet);
    char *kept = equal(name, "client_encoding")    ? session->client_encoding
                 : equal(name, "server_encoding")  ? session->server_encoding
                 : equal(name, "application_name") ? session->application
                                                   : NULL;
    if (kept)
        snprintf(kept, NAME_SIZE, "%s", value);
    if (equal(name, "standard_conforming_strings"))
        session->has_standard_strings = equal(value, "on");
    if (equal(name, "server_version") &&
        (session->server_version = strtol(value, NULL, 10)) < OLDEST_SERVER)
        end_session(session, "0A000",
                    "Reach's guard needs PostgreSQL 12 or later; upgrade the server");
    if (equal(name, "default_transaction_read_only") && !equal(value, "on") &&
        session->terms.level == LEVEL_READ)
        end_session(session, SQLSTATE_REFUSED,
                    "this tool may only query, and its session is not read-only; a function has "
                    "changed default_transaction_read_only, or a pooler has dropped it");
}

static void take_key(PostgresSession *session, Packet packet)
{
    Guard *guard = session->connection->guard;
    uint64_t key = (uint64_t)packet_number(&packet, 4) << 32;
    key |= packet_number(&packet, 4);
    SCOPED_LOCK(&guard->lock);
    list_add(&guard->arena, &guard->cancel_keys, key);
}

/* Of the guard's own queries, those that have an answer give one column. */
static void take_row(PostgresSession *session, Packet row)
{
    if (packet_number(&row, 2) != 1)
        return;
    Bytes text = packet_bytes(&row, packet_number(&row, 4));
    json_array_append_new(session->answers,
                          json_loadb(text.data, text.size, 0, NULL) ?: json_null());
}

static void forget_named(json_t *statements)
{
    json_t *unnamed = json_incref(json_object_get(statements, ""));
    json_object_clear(statements);
    give_meaning(statements, "", unnamed);
}

/* Returns whether the tool gets it now. */
static bool take_tag(PostgresSession *session, Pending *first, Packet packet)
{
    const char *tag = packet_text(&packet);
    uint64_t rows = strtoull(strrchr(tag, ' ') ?: "", NULL, 10);
    if (first->step && first->step != STEP_FETCH && starts_with(tag, "SELECT"))
        return end_session(session, "08P01", "a function has put a cursor in this portal's place");
    follow_transaction(session, first, tag);
    if (pending_count(session) == 1 && (equal(tag, "DEALLOCATE ALL") || equal(tag, "DISCARD ALL")))
        forget_named(session->statements);
    if (session->is_asking || !session->holds_tag) {
        settle(session, first, NULL, rows);
        return !session->is_asking;
    }
    buffer_add(&session->tag, tag, strlen(tag) + 1);
    session->tag_rows = rows;
    first->counts = NULL; /* whoever holds it knows the outcome */
    return false;
}

static void take_ready(PostgresSession *session, Packet packet)
{
    session->status = (char)packet_number(&packet, 1);
    session->is_open = session->has_run = session->has_executed = false;
    session->is_in_block = session->status != 'I';
    if (session->has_changed_schema && !session->is_in_block && !session->is_asking) {
        session->era++;
        session->connection->guard->schema_changes++;
    }
    if (session->status == 'I')
        release_rows(session, session->has_failed);
}

/* Returns whether the tool gets it as it is. */
static bool take_answer(PostgresSession *session, Packet packet)
{
    static const char *const LAST_ANSWERS[] = {
        ['P'] = "1",   ['B'] = "2", ['C'] = "3", ['D'] = "Tn",
        ['E'] = "CIs", ['Q'] = "Z", ['S'] = "Z"};
    if (!pending_count(session) || !packet.type || !strchr("123tTnCIsZDHGc", packet.type))
        return end_session(session, "08P01",
                           "the server has sent what Reach's guard did not expect");
    Pending *first = pending_at(session, 0);
    bool is_passed = packet.type == 'C' ? take_tag(session, first, packet)
                                        : !session->is_asking && packet.type != 'Z';
    if (packet.type == 'D')
        take_row(session, packet);
    if (packet.type == 'Z')
        take_ready(session, packet);
    session->is_copying_in |= packet.type == 'G';
    if (strchr(LAST_ANSWERS[(int)first->type], packet.type)) {
        settle(session, first, NULL, 0);
        session->answered++;
    }
    return is_passed;
}

/* Inside the guard's own transaction the tool's BEGIN would earn a warning. */
static bool take_notice(PostgresSession *session, Packet notice)
{
    if (session->is_asking && pending_count(session) && pending_at(session, 0)->is_question &&
        equal(packet_field(notice, 'M'), "parse tree:"))
        buffer_add_text(&session->tree, packet_field(notice, 'D'));
    return !session->is_asking &&
           !(session->is_wrapped && equal(packet_field(notice, 'C'), "25001"));
}

static void take_packet(PostgresSession *session, Packet packet)
{
    if (packet.type == 'E')
        take_error(session, packet);
    if (packet.type == 'S')
        take_setting(session, packet);
    if (packet.type == 'K')
        take_key(session, packet);
    bool is_passed = packet.type == 'N'                           ? take_notice(session, packet)
                     : packet.type && strchr("SKAE", packet.type) ? packet.type != 'E'
                                                                  : take_answer(session, packet);
    if (is_passed && !session->is_over)
        put_packet(session->tool, packet.type, packet.at, packet.left);
}

/* A row goes on piece by piece, so that its size does not matter. */
static bool relay(PostgresSession *session)
{
    Channel *server = session->server;
    while (!session->is_over && channel_size(server)) {
        const char *data = channel_data(server);
        if (!session->passing && !session->is_asking && (*data == 'D' || *data == 'd') &&
            channel_size(server) >= HEAD_SIZE)
            session->passing = (size_t)wire_number(data + 1, 4) + 1;
        if (session->passing) {
            size_t size = MIN(session->passing, channel_size(server));
            channel_pass(server, session->tool, size);
            session->passing -= size;
            continue;
        }
        Packet packet;
        PacketState state = packet_take(server, LONGEST_MESSAGE, &packet);
        if (state == PACKET_PARTIAL)
            break;
        if (state == PACKET_MALFORMED)
            return end_session(session, "08P01",
                               "the server has sent a message of over 64 MiB that is no row");
        take_packet(session, packet);
    }
    return !session->is_over;
}

static bool wait_for_more(PostgresSession *session, bool wants_tool)
{
    session->is_over = !connection_wait(session->connection, wants_tool);
    return !session->is_over;
}

bool await_replies(PostgresSession *session)
{
    size_t count = pending_count(session);
    if (count && !strchr("SQ", pending_at(session, count - 1)->type))
        put_packet(session->server, 'H', "", 0);
    while (relay(session))
        if ((!pending_count(session) || session->is_copying_in) && !session->passing)
            return true;
        else if (!wait_for_more(session, false))
            break;
    return false;
}

void synchronize(PostgresSession *session)
{
    put_packet(session->server, 'S', "", 0);
    expect(session, 'S');
    await_replies(session);
}

bool await_tool(PostgresSession *session, Packet *packet)
{
    bool was_copying = session->is_copying_in;
    while (relay(session)) {
        *packet = (Packet){0};
        if (was_copying && !session->is_copying_in)
            return true;
        PacketState state = packet_take(session->tool, LONGEST_MESSAGE, packet);
        if (state == PACKET_WHOLE && packet->type)
            return true;
        if (state != PACKET_PARTIAL)
            return end_session(session, "08P01",
                               "this is no message of PostgreSQL's protocol, or it is over Reach's "
                               "limit of 64 MiB; send large data with COPY");
        if (!wait_for_more(session, true))
            break;
    }
    return false;
}

/* What has had no answer keeps the outcome `unknown`. */
void replies_free(PostgresSession *session)
{
    for (size_t i = 0; i < pending_count(session); i++)
        json_decref(pending_at(session, i)->before);
    buffer_free(&session->pending);
}
