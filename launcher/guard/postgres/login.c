#include "guard/postgres/login.h"

#include "guard/connection/tls.h"
#include "guard/postgres/replies.h"
#include "guard/postgres/scram.h"
#include "guard/postgres/startup.h"

#define LONGEST_LOGIN (64 * KIB)

/* What the server asks for. */
enum {
    LOGIN_OK = 0,
    LOGIN_CLEAR = 3,
    LOGIN_MD5 = 5,
    LOGIN_SASL = 10,
    LOGIN_SASL_CONTINUE = 11,
    LOGIN_SASL_FINAL = 12,
};

static bool await_bytes(PostgresSession *session, const Channel *channel, size_t size)
{
    while (channel_size(channel) < size)
        if (!connection_wait(session->connection, channel == session->tool))
            return false;
    return true;
}

static bool take_first(PostgresSession *session, Packet *packet)
{
    Channel *tool = session->tool;
    if (!await_bytes(session, tool, 4))
        return false;
    size_t length = wire_number(channel_data(tool), 4);
    if (length < 8 || length > LONGEST_START)
        return end_session(session, "08P01",
                           "this is no start of PostgreSQL's protocol, or it is over 10,000 bytes");
    if (!await_bytes(session, tool, length))
        return false;
    *packet = (Packet){0, channel_data(tool) + 4, length - 4};
    channel_take(tool, length);
    return true;
}

/* Where the endpoint does not say, the tool's own wish decides, as it would without the guard. But
 * it is not for the tool to send a source's password in the open. */
static TlsMode tls_mode(const Connection *connection, bool tool_asks)
{
    TlsMode mode = tls_strictest_route(connection)->endpoint.service.tls;
    for_each(route, connection->routes)
        tool_asks |= route->secret != NULL;
    return connection->peer.protocol == PROTOCOL_UNIX ? TLS_DISABLE : mode ?: tool_asks ? TLS_PREFER : TLS_DISABLE;
}

/* Returns NULL, or why the server is not to be spoken to. */
static const char *secure_server(PostgresSession *session, TlsMode mode)
{
    Channel *server = session->server;
    if (mode == TLS_DISABLE)
        return NULL;
    size_t begun = put_begin(server, 0);
    put_number(server, TLS_REQUEST, 4);
    put_end(server, begun);
    int answer = await_bytes(session, server, 1) ? (unsigned char)*channel_data(server) : 0;
    if (answer != 'S' && answer != 'N')
        return "the server did not answer Reach's request for TLS; see that it is PostgreSQL, and "
               "up";
    channel_take(server, 1);
    if (answer == 'N')
        return mode == TLS_PREFER ? NULL
                                  : "the server has no TLS, and the endpoint's sslmode asks for it";
    const char *fault =
        tls_connect_server(session->connection, tls_strictest_route(session->connection));
    return fault ? arena_format(&session->connection->arena,
                                "Reach cannot trust the server: %s; check its certificate against "
                                "the endpoint's host and sslrootcert",
                                fault)
                 : NULL;
}

static void pass_cancel(PostgresSession *session, Packet request)
{
    Connection *connection = session->connection;
    Guard *guard = connection->guard;
    Packet rest = request;
    packet_number(&rest, 4);
    uint64_t key = (uint64_t)packet_number(&rest, 4) << 32;
    key |= packet_number(&rest, 4);
    bool is_own = false;
    pthread_mutex_lock(&guard->lock);
    for_each(known, guard->cancel_keys)
        is_own |= *known == key && packet_is_done(&rest);
    pthread_mutex_unlock(&guard->lock);
    if (is_own) {
        put_packet(session->server, 0, request.at, request.left);
        await_bytes(session, session->server, 1); /* it closes once it has acted */
        return;
    }
    record_refusal(
        connection,
        (Refusal){
            OPERATION_WRITE,
            route_target(&session->scratch, connection->routes.items, &connection->peer),
            .hint =
                "no grant can allow this: a tool may cancel only the statements of its own call"});
}

/* The tool gets TLS where the server does. It learns of a fault once it would show the message. */
static bool negotiate(PostgresSession *session, Packet *start)
{
    Connection *connection = session->connection;
    const char *fault = NULL;
    bool has_asked = false;
    for (int tries = 0; tries < 3 && take_first(session, start); tries++) {
        uint32_t code = wire_number(start->at, 4);
        if (code != GSS_REQUEST && (code != TLS_REQUEST || has_asked)) {
            TlsMode mode = tls_mode(connection, false);
            if (!has_asked && (code != CANCEL_REQUEST || mode > TLS_PREFER))
                fault = secure_server(session, mode);
            return !fault || end_session(session, "08006", fault);
        }
        if (code == TLS_REQUEST)
            fault = secure_server(session, tls_mode(connection, has_asked = true));
        bool offers = code == TLS_REQUEST && (session->server->tls || fault);
        if (fault) { /* or the wait for the tool would end with the server */
            channel_close(session->server);
            *session->server = (Channel){-1};
        }
        channel_put(session->tool, offers ? "S" : "N", 1);
        if (offers && tls_accept_tool(connection))
            return false;
    }
    return false;
}

static bool await_packet(PostgresSession *session, Channel *channel, Packet *packet)
{
    PacketState state;
    while ((state = packet_take(channel, LONGEST_LOGIN, packet)) == PACKET_PARTIAL)
        if (!connection_wait(session->connection, channel == session->tool))
            return false;
    return state == PACKET_WHOLE ||
           end_session(session, "08P01", "a message of the login is malformed");
}

static bool await_password(PostgresSession *session, Packet *packet)
{
    return await_packet(session, session->tool, packet) &&
           (packet->type == 'p' ||
            end_session(session, "08P01", "the server has asked for a password"));
}

static bool offers_mechanism(Packet mechanisms, const char *wanted)
{
    for (const char *name; *(name = packet_text(&mechanisms));)
        if (equal(name, wanted))
            return true;
    return false;
}

static bool begin_scram(PostgresSession *session, Scram *scram, Packet mechanisms)
{
    bool may_bind = offers_mechanism(mechanisms, SCRAM "-PLUS");
    if (may_bind)
        scram->end_point = tls_server_end_point(session->connection, scram->arena);
    const char *first = scram_first(scram, session->server->tls && !may_bind);
    if (!first || !offers_mechanism(mechanisms, SCRAM))
        return end_session(session, "28000",
                           "Reach logs in with " SCRAM ", which the server does not offer");
    size_t begun = put_begin(session->server, 'p');
    put_text(session->server, scram->end_point.size ? SCRAM "-PLUS" : SCRAM);
    put_number(session->server, (uint32_t)strlen(first), 4);
    channel_put(session->server, first, strlen(first));
    put_end(session->server, begun);
    return true;
}

static bool may_send_in_clear(const Connection *connection)
{
    return connection->server.tls || connection->peer.protocol == PROTOCOL_UNIX ||
           address_is_loopback(&connection->peer.address) ||
           tls_mode(connection, false) == TLS_DISABLE;
}

static bool answer_server(PostgresSession *session, const Login *login, Scram *scram, uint32_t code,
                          Packet request)
{
    Arena *arena = &session->scratch;
    const char *given = arena_slice(arena, request.at, request.left);
    const char *answer = NULL;
    scram->password = login->password;
    if (code == LOGIN_SASL)
        return begin_scram(session, scram, request);
    if (code == LOGIN_SASL_FINAL && scram->server_proof && equal(given, scram->server_proof)) {
        scram->nonce = NULL;
        return true;
    }
    if (code == LOGIN_SASL_CONTINUE)
        answer = scram_final(scram, given);
    else if (code == LOGIN_MD5 && !scram->nonce)
        answer = md5_login(arena, login->user, login->password, packet_bytes(&request, 4));
    else if (code == LOGIN_CLEAR && !scram->nonce && may_send_in_clear(session->connection))
        answer = login->password;
    if (answer)
        put_packet(session->server, 'p', answer, strlen(answer) + (code != LOGIN_SASL_CONTINUE));
    return answer ||
           end_session(
               session, "28000",
               "Reach cannot log in as the server asks, or the server has not proved itself; "
               "have it use scram-sha-256, or give the endpoint sslmode=require");
}

static void put_request(PostgresSession *session, uint32_t code, const char *rest, size_t size)
{
    size_t begun = put_begin(session->tool, 'R');
    put_number(session->tool, code, 4);
    channel_put(session->tool, rest, size);
    put_end(session->tool, begun);
}

/* SCRAM notices who stands between two TLS connections. There the guard asks the tool for its
 * password, and logs in with that. */
static bool ask_tool(PostgresSession *session, Login *login, uint32_t code, Packet request)
{
    Packet answer;
    bool takes_over = code == LOGIN_SASL && session->tool->tls;
    if (takes_over)
        put_request(session, LOGIN_CLEAR, "", 0);
    else if (code == LOGIN_SASL && offers_mechanism(request, SCRAM))
        put_request(session, code, SCRAM "\0", sizeof SCRAM + 1);
    else
        put_request(session, code, request.at, request.left);
    if (code == LOGIN_SASL_FINAL)
        return true;
    if (!await_password(session, &answer))
        return false;
    if (takes_over)
        login->password = arena_copy(&session->scratch, packet_text(&answer));
    else
        put_packet(session->server, 'p', answer.at, answer.left);
    return true;
}

static bool authenticate(PostgresSession *session, Login *login)
{
    Scram scram = {&session->scratch};
    for (Packet packet; await_packet(session, session->server, &packet);) {
        if (packet.type == 'E' && session->terms.level == LEVEL_READ &&
            ends_with(packet_field(packet, 'M'), "parameter: default_transaction_read_only"))
            return end_session(
                session, "08P01",
                "this tool may only query, and the pooler does not take "
                "default_transaction_read_only; add that to its track_extra_parameters, or set it "
                "for an account of its own and add it to ignore_startup_parameters, or connect "
                "directly");
        if (packet.type != 'R') {
            put_packet(session->tool, packet.type, packet.at, packet.left);
            if (packet.type != 'N')
                return false;
            continue;
        }
        uint32_t code = packet_number(&packet, 4);
        packet.at = arena_slice(&session->scratch, packet.at, packet.left);
        if (code == LOGIN_OK && !scram.nonce) {
            put_request(session, LOGIN_OK, "", 0);
            return true;
        }
        if ((!login->password && !ask_tool(session, login, code, packet)) ||
            (login->password && !answer_server(session, login, &scram, code, packet)))
            return false;
    }
    return false;
}

bool log_in(PostgresSession *session)
{
    Packet start = {0};
    Login login;
    if (!negotiate(session, &start))
        return false;
    if (wire_number(start.at, 4) != CANCEL_REQUEST)
        return start_session(session, start, &login) && authenticate(session, &login);
    pass_cancel(session, start);
    return false;
}
