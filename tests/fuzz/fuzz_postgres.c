/* A PostgreSQL session. The first line chooses the terms. Then come the tool's messages, a line of
 * two dashes, and the server's. A message is a line: its type, and its body with | for each NUL.
 * Once the server's are used up, it answers as a real one would. */
#include <fcntl.h>
#include <openssl/evp.h>
#include <pg_query.h>

#include "guard/postgres/postgres.h"
#include "guard/postgres/wire.h"
#include "guard/sql/catalogue.h"
#include "support.h"

#define PASSWORD "\x01pass\x02word\x03"

enum {
    HAS_LIMIT = 4,
    HAS_SECRET = 8,
    HAS_ALLOW_LIST = 16,
    IS_RAW = 32, /* the lines are bytes as they stand, and the start is among them */
    HAS_SUSPECTS = 64,
};

static Plan plan;
static unsigned long choice;
static Bytes from_tool;
static Bytes from_server;
static bool is_server_honest;
static bool may_show_password;

/* The honest server's state. */
static struct {
    Channel sent;
    bool has_started;
    bool is_skipping;
    bool is_in_transaction;
    Buffer statement;
    Buffer parameter;
} server;

static json_t *answer_for(Ask kind, const char *name)
{
    json_t *function = json_pack("{si si ss ss sb ss si si sb}", "oid", 20000, "mark", 20000,
                                 "schema", "public", "name", name, "is_builtin", strlen(name) > 1,
                                 "volatility", "v", "least", 0, "most", 3, "takes_row", true);
    bool has_function = kind == ASK_FUNCTIONS || (kind == ASK_OPERATORS && (choice & HAS_SUSPECTS));
    json_t *functions = has_function ? json_pack("[o]", function) : json_array();
    if (!has_function)
        json_decref(function);
    if (kind != ASK_RELATION)
        return functions;
    json_decref(functions);
    const char *definition = equal(name, "v")   ? "select * from public.pay"
                             : equal(name, "w") ? "select * from public.w, public.customers"
                                                : NULL;
    return json_pack("{ss ss s[sss] s[[ssb]] sb ss*}", "schema", "public", "name", name, "columns",
                     "id", "name", "secret", "relatives", "public", "parent", true, "has_namesakes",
                     *name == 'o', "definition", definition);
}

static void put_answer(Channel *to)
{
    SCOPED_JSON json_t *asked = json_loads(buffer_text(&server.parameter), 0, NULL);
    SCOPED_JSON json_t *answer =
        json_pack("{s[] ss ss ss si}", "path", "transaction_read_only", "on", "client_encoding",
                  "UTF8", "standard_conforming_strings", "on", "rows", 1);
    const char *key;
    json_t *names;
    json_object_foreach(asked, key, names)
        json_object_set_new(
            answer, key,
            answer_for((Ask)(*key - '0'), json_string_value(json_array_get(names, 1))));
    SCOPED_MEMORY char *text = json_line(answer);
    size_t begun = put_begin(to, 'D');
    put_number(to, 1, 2);
    put_number(to, (uint32_t)strlen(text), 4);
    channel_put(to, text, strlen(text));
    put_end(to, begun);
}

/* By another way of reading than the guard's. */
static void expect_allowed(const char *statement)
{
    PgQueryParseResult result = pg_query_parse(statement);
    const char *tree = result.parse_tree ?: "";
    bool is_query = starts_with(strstr(tree, "\"stmt\":") ?: "", "\"stmt\":{\"SelectStmt\"") &&
                    !strstr(tree, "\"ctename\"") && !strstr(tree, "\"lockedRels\"");
    expect(!result.error);
    expect(!is_query ||
           !(strstr(tree, "\"relname\":\"pay\"") || strstr(tree, "\"relname\":\"v\"")));
    expect(plan.request_level > LEVEL_READ || strstr(tree, "\"ExplainStmt\"") ||
           !strstr(tree, "\"DeleteStmt\""));
    pg_query_free_parse_result(result);
}

static void run_statement(Channel *to)
{
    const char *text = buffer_text(&server.statement);
    server.is_in_transaction |= strncasecmp(text, "begin", 5) == 0;
    server.is_in_transaction &= strncasecmp(text, "commit", 6) != 0;
    if (strstr(text, "pg_catalog.convert_to("))
        put_answer(to);
    put_packet(to, 'C', "DELETE 1", sizeof "DELETE 1");
}

static void answer_message(Channel *to, Packet packet)
{
    const char *name = packet.type == 'P' || packet.type == 'B' ? packet_text(&packet) : "";
    if (packet.type == 'P' || packet.type == 'Q') {
        buffer_cut(&server.statement, 0);
        buffer_add_text(&server.statement, packet_text(&packet));
    }
    const char *text = buffer_text(&server.statement);
    if (server.is_skipping && packet.type != 'S')
        return;
    if (packet.type == 'P' && (equal(text, "REFUSED BY REACH") || equal(name, "fails"))) {
        put_error(to, (WireError){"ERROR", "42601", "no"});
        server.is_skipping = true;
        return;
    }
    if ((packet.type == 'P' && !equal(name, "reach_guard_asks")) || packet.type == 'Q')
        expect_allowed(text);
    if (packet.type == 'B') {
        const char *start = memchr(packet.at, '{', packet.left);
        buffer_cut(&server.parameter, 0);
        if (start && equal(name, "reach_guard_asks") && strstr(text, "json_each"))
            buffer_add(&server.parameter, start,
                       strnlen(start, packet.left - (size_t)(start - packet.at)));
    }
    const char *place = packet.type ? strchr("P1B2C3Dn", packet.type) : NULL;
    if (place && strchr("PBCD", packet.type))
        put_packet(to, place[1], "", 0);
    if (packet.type == 'E' || packet.type == 'Q')
        run_statement(to);
    if (packet.type == 'S' || packet.type == 'Q') {
        put_packet(to, 'Z', server.is_in_transaction ? "T" : "I", 1);
        server.is_skipping = false;
    }
}

static void answer_honestly(Channel *to)
{
    static const char *const SETTINGS[] = {
        "client_encoding", "UTF8", "server_encoding", "UTF8", "standard_conforming_strings", "on"};
    Channel *sent = &server.sent;
    if (!server.has_started && channel_size(sent) >= 8) {
        server.has_started = wire_number(channel_data(sent) + 4, 2) == 3;
        channel_take(sent, wire_number(channel_data(sent), 4));
        if (!server.has_started) {
            channel_put(to, "N", 1);
            return;
        }
        put_packet(to, 'R', "\0\0\0", 4);
        for (size_t i = 0; i < COUNT(SETTINGS); i += 2) {
            size_t begun = put_begin(to, 'S');
            put_text(to, SETTINGS[i]);
            put_text(to, SETTINGS[i + 1]);
            put_end(to, begun);
        }
        put_packet(to, 'Z', "I", 1);
    }
    for (Packet packet; packet_take(sent, SIZE_MAX, &packet) == PACKET_WHOLE;)
        answer_message(to, packet);
}

static void put_line(Channel *to, Bytes *rest)
{
    Bytes line = take_first_line(rest);
    for (size_t i = 0; i < line.size; i++)
        line.data[i] = (char)(line.data[i] == '|' ? '\0' : line.data[i]);
    if ((choice & IS_RAW) || !line.size)
        channel_put(to, line.data, line.size ?: 1);
    else
        put_packet(to, *line.data, line.data + 1, line.size - 1);
}

/* To a new place, so that a pointer into the old one is caught. */
static void give(Channel *channel, Channel *given)
{
    Buffer moved = {0};
    buffer_add(&moved, channel_data(channel), channel_size(channel));
    buffer_add(&moved, given->out.data, given->out.size);
    buffer_move(&channel->in, &moved);
    channel->taken = 0;
    channel->has_ended = !given->out.size;
    buffer_free(&given->out);
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
bool __wrap_connection_wait(Connection *connection, bool wants_tool);
bool __wrap_message_send(int socket, const Message *message);
bool __wrap_message_receive(int socket, Message *message);

__typeof__(PKCS5_PBKDF2_HMAC) __wrap_PKCS5_PBKDF2_HMAC, __real_PKCS5_PBKDF2_HMAC;

/* The rounds that a server asks for would take nearly all of the time. */
int __wrap_PKCS5_PBKDF2_HMAC(const char *password, int length, const unsigned char *salt,
                             int salt_size, int rounds, const EVP_MD *hash, int size,
                             unsigned char *key)
{
    return __real_PKCS5_PBKDF2_HMAC(password, length, salt, salt_size, rounds > 0, hash, size, key);
}

bool __wrap_message_send(int socket, const Message *message)
{
    (void)socket;
    for_each(text, message->texts)
        expect(may_show_password || !*text || !strstr(*text, PASSWORD));
    return true;
}

bool __wrap_message_receive(int socket, Message *message)
{
    (void)socket;
    *message = (Message){MESSAGE_VERDICT};
    return true;
}

bool __wrap_connection_wait(Connection *connection, bool wants_tool)
{
    const Buffer *shown = &connection->tool.out;
    expect(may_show_password ||
           !memmem(buffer_text(shown), shown->size, PASSWORD, strlen(PASSWORD)));
    buffer_add(&server.sent.in, connection->server.out.data, connection->server.out.size);
    buffer_cut(&connection->server.out, 0);
    buffer_cut(&connection->tool.out, 0);
    Channel given = {-1};
    if (is_server_honest)
        answer_honestly(&given);
    bool is_tools_turn = wants_tool && !given.out.size;
    Bytes *rest = is_tools_turn ? &from_tool : &from_server;
    if (!given.out.size && rest->size)
        put_line(&given, rest);
    Channel *channel = is_tools_turn ? &connection->tool : &connection->server;
    give(channel, &given);
    /* With such a server, the guard never waits for what will not come. */
    expect(!is_server_honest || is_tools_turn || !channel->has_ended || !server.has_started);
    return !channel->has_ended;
}
/* NOLINTEND(bugprone-reserved-identifier) */

void fuzz(Arena *arena, Bytes input)
{
    static const char START[] = "\0\3\0\0user\0app\0";
    static const char *logins[] = {"shop", "PGPASSWORD", PASSWORD};
    static Text tables[] = {{"pay"}, {"orders"}, {"customers.secret"}};
    static Guard guard = {&plan,
                          -1,
                          {logins, COUNT(logins)},
                          .keeps_values = true,
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    (void)arena;
    may_show_password = memchr(input.data, '\x02', input.size);
    choice = strtoul(take_first_line(&input).data, NULL, 2);
    char *dashes = memmem(input.data, input.size, "\n--\n", 4);
    from_tool = (Bytes){input.data, dashes ? (size_t)(dashes - input.data) + 1 : input.size};
    from_server = dashes ? (Bytes){dashes + 4, input.size - from_tool.size - 3} : (Bytes){""};
    is_server_honest = !dashes;
    postgres_begins_with(from_tool);

    plan = (Plan){"id", .request_level = (Level)((choice & 3) % LEVEL_COUNT),
                  .max_rows_changed = {choice & HAS_LIMIT ? 2 : 0, 1}};
    guard.rows_changed = 0;
    Route route = {{.service = {SCHEME_POSTGRES, "app", .tls = TLS_DISABLE}},
                   "shop",
                   {.deny_tables = {&tables[0], 1, 1}, .deny_columns = {&tables[2], 1, 1}},
                   choice & HAS_SECRET ? logins[1] : NULL};
    if (choice & HAS_ALLOW_LIST)
        route.rules.allow_tables = (Texts){&tables[1], 1, 1};
    Connection connection = {
        &guard, {open("/dev/null", O_RDWR | O_CLOEXEC)}, {-1}, .routes = {&route, 1}, .exe = ""};
    Channel start = {-1};
    if (!(choice & IS_RAW))
        put_packet(&start, 0, START, sizeof START);
    buffer_move(&connection.tool.in, &start.out);
    postgres_serve(&connection);
    connection_close(&connection);
    buffer_free(&server.sent.in);
    buffer_free(&server.statement);
    buffer_free(&server.parameter);
    memset(&server, 0, sizeof server);
}
