#include "guard/postgres/extended.h"

#include "guard/postgres/asking.h"
#include "guard/postgres/replies.h"
#include "guard/postgres/running.h"
#include "guard/postgres/verdicts.h"

enum {
    MOST_PENDING = 4096
};

/* What the session keeps of a statement. */
enum {
    KEPT_TEXT,
    KEPT_TYPES,
    KEPT_IS_FROM_SQL,
    KEPT_ERA,
};

typedef struct {
    char text[NAME_SIZE];
} Name;

static void fail_with(PostgresSession *session, const char *sqlstate, const char *format, ...)
    PRINTF(3);
static void fail_with(PostgresSession *session, const char *sqlstate, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vformat(&session->scratch, format, arguments);
    va_end(arguments);
    refuse_message(session, &(Objection){sqlstate, message});
}

/* Under a conversion, two spellings could be one name to the server. */
static bool take_name(PostgresSession *session, Packet *packet, Name *name)
{
    Lexing lexing = {.is_utf8 = true};
    size_t length = strnlen(packet->at, packet->left);
    snprintf(name->text, sizeof name->text, "%s", packet_text(packet));
    bool is_ascii = true;
    for (size_t i = 0; i < length && i < NAME_SIZE; i++)
        is_ascii &= !(name->text[i] & 0x80);
    if (!is_ascii && find_lexing(session, &lexing) && !lexing.is_utf8)
        fail_with(session, "42602", "in this encoding, name statements and portals in ASCII");
    return !session->has_failed && !session->is_over;
}

static bool is_whole(PostgresSession *session, const Packet *packet)
{
    return packet_is_done(packet) || end_session(session, "08P01", "the message is malformed");
}

/* Each field has been read, so these are the very bytes that were judged. */
static Pending *pass_on(PostgresSession *session, Packet packet)
{
    put_packet(session->server, packet.type, packet.at, packet.left);
    return expect(session, packet.type);
}

static void take_parse(PostgresSession *session, Packet packet)
{
    Name name;
    if (!take_name(session, &packet, &name))
        return;
    FormKey key = {packet_text(&packet), {(char *)packet.at, packet.left}};
    packet_bytes(&packet, 4 * (size_t)packet_number(&packet, 2));
    if (!is_whole(session, &packet))
        return;
    const Form *form = admit_statement(session, key);
    if (form && form->pieces.count)
        fail_with(session, "42601", "cannot insert multiple commands into a prepared statement");
    if (!form || form->pieces.count) {
        if (!*name.text)
            json_object_del(session->statements, "");
        return;
    }
    size_t begun = put_begin(session->server, 'P');
    put_text(session->server, name.text);
    put_text(session->server, form->replacement ?: key.text);
    channel_put(session->server, key.types.data, key.types.size);
    put_end(session->server, begun);
    rename_unless_failed(expect(session, 'P'), session->statements, name.text,
                         json_pack("[o o b I]", json_string_nocheck(key.text),
                                   json_stringn_nocheck(key.types.data, key.types.size), false,
                                   (json_int_t)session->era));
}

/* Reads the rest of a Bind. `shown`, if not NULL, gets the values. */
static void read_values(Packet *packet, Buffer *shown)
{
    Bytes formats = packet_bytes(packet, 2 * (size_t)packet_number(packet, 2));
    size_t count = packet_number(packet, 2);
    for (size_t i = 0; i < count && !packet->is_malformed; i++) {
        uint32_t size = packet_number(packet, 4);
        Bytes value = packet_bytes(packet, size == UINT32_MAX ? 0 : size);
        if (!shown || shown->size > MIB)
            continue;
        size_t format_at = formats.size > 2 ? 2 * i : 0;
        bool is_binary = format_at < formats.size && wire_number(formats.data + format_at, 2);
        char piece[32];
        snprintf(piece, sizeof piece, "\n$%zu = %s", i + 1,
                 size == UINT32_MAX ? "NULL"
                 : is_binary        ? "\\x"
                                    : "");
        buffer_add_text(shown, piece);
        buffer_add(shown, value.data, is_binary ? 0 : strnlen(value.data, value.size));
        for (size_t at = 0; is_binary && at < value.size && shown->size <= MIB; at++) {
            snprintf(piece, sizeof piece, "%02x", (unsigned char)value.data[at]);
            buffer_add_text(shown, piece);
        }
    }
    packet_bytes(packet, 2 * (size_t)packet_number(packet, 2));
}

static FormKey key_of(const json_t *kept)
{
    const json_t *types = json_array_get(kept, KEPT_TYPES);
    return (FormKey){json_string_value(json_array_get(kept, KEPT_TEXT)),
                     {(char *)json_string_value(types), json_string_length(types)},
                     json_is_true(json_array_get(kept, KEPT_IS_FROM_SQL)),
                     (uint64_t)json_integer_value(json_array_get(kept, KEPT_ERA))};
}

/* The server reads a statement anew if the search path or the schema has changed, so it is judged
 * again wherever that can happen. */
static void take_bind(PostgresSession *session, Packet whole)
{
    Guard *guard = session->connection->guard;
    Packet packet = whole;
    Name portal, name;
    if (!take_name(session, &packet, &portal) || !take_name(session, &packet, &name))
        return;
    SCOPED_JSON json_t *kept = json_incref(json_object_get(session->statements, name.text));
    FormKey key = key_of(kept);
    SCOPED(buffer_free) Buffer shown = {0};
    if (kept && record_wants_values(guard))
        buffer_add_text(&shown, key.text);
    read_values(&packet, shown.size ? &shown : NULL);
    if (!is_whole(session, &packet))
        return;
    if (!kept) {
        fail_with(session, "26000", "prepared statement \"%s\" does not exist", name.text);
        return;
    }
    Form *form = admit_statement(session, key);
    if (!form)
        return;
    json_t *bound = json_pack("[O]", kept);
    if (form->is_query || key.is_prepared) {
        Run run = run_of(session, form);
        json_array_append_new(bound, json_stringn_nocheck((const char *)&run, sizeof run));
    }
    if (shown.size)
        record_values(guard, shown.data);
    rename_unless_failed(pass_on(session, whole), session->portals, portal.text, bound);
    session->has_run = true;
}

/* Only the answer to a portal's last part would count its rows, so a limited one runs whole. */
static void take_execute(PostgresSession *session, Packet packet)
{
    Name name;
    if (!take_name(session, &packet, &name))
        return;
    uint32_t most_rows = packet_number(&packet, 4);
    SCOPED_JSON json_t *portal = json_incref(json_object_get(session->portals, name.text));
    if (!is_whole(session, &packet))
        return;
    if (!portal) {
        fail_with(session, "34000", "portal \"%s\" does not exist", name.text);
        return;
    }
    Run run;
    FormKey key = key_of(json_array_get(portal, PORTAL_STATEMENT));
    const char *bytes = json_string_value(json_array_get(portal, PORTAL_RUN));
    Form *form = bytes ? NULL : admit_statement(session, key);
    if (bytes)
        memcpy(&run, bytes, sizeof run);
    else if (form)
        run = run_of(session, form);
    else
        return;
    if (!run_prepare(session, &run))
        return;
    bool is_limited = run_is_limited(session, &run);
    size_t begun = put_begin(session->server, 'E');
    put_text(session->server, name.text);
    put_number(session->server, is_limited ? 0 : most_rows, 4);
    put_end(session->server, begun);
    run_note_sent(session, &run, 'E', key.text);
    if (is_limited || run.effects.copies_in) {
        run_await(session, &run);
        run_release(session, &run);
    }
}

static bool may_describe(PostgresSession *session, uint32_t kind, const char *name)
{
    json_t *portal = kind == 'P' ? json_object_get(session->portals, name) : NULL;
    SCOPED_JSON json_t *kept = json_incref(kind == 'S' ? json_object_get(session->statements, name)
                                                       : json_array_get(portal, PORTAL_STATEMENT));
    return !kept || json_array_get(portal, PORTAL_RUN) || admit_statement(session, key_of(kept));
}

static void take_describe_or_close(PostgresSession *session, Packet whole)
{
    Packet packet = whole;
    uint32_t kind = packet_number(&packet, 1);
    Name name;
    packet.is_malformed |= kind != 'S' && kind != 'P';
    if (!take_name(session, &packet, &name) || !is_whole(session, &packet) ||
        (whole.type == 'D' && !may_describe(session, kind, name.text)))
        return;
    Pending *pending = pass_on(session, whole);
    if (whole.type == 'C')
        rename_unless_failed(pending, kind == 'S' ? session->statements : session->portals,
                             name.text, NULL);
}

void take_extended(PostgresSession *session, Packet packet)
{
    if ((pending_count(session) >= MOST_PENDING && !await_replies(session)) || session->has_failed)
        return;
    if (packet.type == 'P')
        take_parse(session, packet);
    else if (packet.type == 'B')
        take_bind(session, packet);
    else if (packet.type == 'E')
        take_execute(session, packet);
    else
        take_describe_or_close(session, packet);
}

const char *prepared_by_sql(const void *session, const char *name, uint64_t *era)
{
    const json_t *kept = json_object_get(((const PostgresSession *)session)->statements, name);
    *era = key_of(kept).prepared_in;
    return json_is_true(json_array_get(kept, KEPT_IS_FROM_SQL))
               ? json_string_value(json_array_get(kept, KEPT_TEXT))
               : NULL;
}
