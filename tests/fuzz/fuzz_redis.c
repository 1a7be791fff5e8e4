/* A Redis session. The first line chooses the route and the size of the pieces. Then come the
 * tool's bytes, a line of two dashes, and the server's bytes. */
#include <fcntl.h>
#include <sys/param.h>

#include "channels.h"
#include "guard/redis/redis.h"
#include "guard/redis/session.h"
#include "support.h"

#define PASSWORD "\x01pass\x02word\x03"
#define RANGE "+find_keys\r\n%2\r\n+type\r\n+range\r\n+spec\r\n%3\r\n+keystep\r\n:1\r\n"
#define KEYLESS(name, flag) "*6\r\n+" name "\r\n:-1\r\n*1\r\n+" flag "\r\n:0\r\n:0\r\n:0\r\n"
#define KEYED(name, flag) "*6\r\n+" name "\r\n:-2\r\n*1\r\n+" flag "\r\n:1\r\n:1\r\n:1\r\n"

/* clang-format off */
static const char TABLE[] =
    "*19\r\n"
    KEYED("get", "readonly") KEYED("set", "write") KEYED("sort", "write") KEYED("copy", "write")
    KEYED("blpop", "@blocking") KEYLESS("keys", "readonly") KEYLESS("scan", "readonly")
    KEYLESS("multi", "") KEYLESS("exec", "") KEYLESS("discard", "") KEYLESS("select", "")
    KEYLESS("ping", "") KEYLESS("subscribe", "") KEYLESS("psubscribe", "")
    KEYLESS("unsubscribe", "") KEYLESS("monitor", "admin") KEYLESS("config", "admin")
    KEYLESS("sync", "admin")
    "*9\r\n+xread\r\n:-4\r\n*1\r\n+readonly\r\n:0\r\n:0\r\n:0\r\n*0\r\n*0\r\n*1\r\n%2\r\n"
    "+begin_search\r\n%2\r\n+type\r\n+keyword\r\n+spec\r\n%2\r\n+keyword\r\n+STREAMS\r\n"
    "+startfrom\r\n:1\r\n" RANGE "+lastkey\r\n:-1\r\n+limit\r\n:2\r\n";
/* clang-format on */

static Plan plan;
static Bytes from_tool;
static Bytes from_server;
static size_t piece;
static bool may_show_password;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
bool __wrap_connection_wait(Connection *connection, bool wants_tool);
bool __wrap_message_send(int socket, const Message *message);
bool __wrap_message_receive(int socket, Message *message);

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

static void expect_allowed(const Route *route, Words words)
{
    bool has_key = word_is(words, 0, "GET") || word_is(words, 0, "SET");
    expect(!word_is(words, 0, "SYNC"));
    expect(plan.request_level > LEVEL_READ || !word_is(words, 0, "SET"));
    expect(!has_key || !route->rules.allow_keys.line || starts_with(words.items[1].data, "order:"));
    expect(!word_is(words, 0, "SELECT") || !route->endpoint.service.database ||
           word_is(words, 1, route->endpoint.service.database));
}

/* The server gets only whole commands. */
static void check_output(Connection *connection)
{
    SCOPED(command_reader_free) CommandReader reader = {0};
    Channel sent = {.in = connection->server.out};
    for (Words words; channel_size(&sent);) {
        expect(*channel_data(&sent) == '*' && command_read(&reader, &sent, &words) == PARSE_DONE);
        expect_allowed(connection->routes.items, words);
        if (word_is(words, 0, "COMMAND"))
            buffer_add_text(&connection->server.in, TABLE);
    }
    const Buffer *shown = &connection->tool.out;
    expect(may_show_password ||
           !memmem(buffer_text(shown), shown->size, PASSWORD, strlen(PASSWORD)));
    buffer_cut(&connection->server.out, 0);
    buffer_cut(&connection->tool.out, 0);
}

/* The server gives at most a line at a time, so that it seldom runs ahead of the commands. */
bool __wrap_connection_wait(Connection *connection, bool wants_tool)
{
    size_t before = connection->server.in.size;
    check_output(connection);
    if (connection->server.in.size > before)
        return true;
    const char *end = memchr(from_server.data, '\n', from_server.size);
    if (wants_tool)
        give(&connection->tool, &from_tool, piece);
    else
        give(&connection->server, &from_server,
             end ? MIN(piece, (size_t)(end - from_server.data) + 1) : piece);
    return !connection->server.has_ended;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* The server's bytes may also be its table. */
static void try_table(Arena *arena, Bytes reply, Bytes commands)
{
    ServerCommands table = table_parse(arena, resp_next(&reply));
    SCOPED(command_reader_free) CommandReader reader = {0};
    Channel channel = {.in = {commands.data, commands.size}};
    for (Words words; table.count && command_read(&reader, &channel, &words) == PARSE_DONE;) {
        RedisCommand command = {words, known_command(words)};
        if (!command_describe(arena, table, &command))
            expect(command_targets(arena, &command, "redis://cache/0").count);
    }
}

void fuzz(Arena *arena, Bytes input)
{
    static const char *logins[] = {"cache", "REDISCLI_AUTH", PASSWORD};
    static Text keys[] = {{"order:*"}, {"order:*:[a-z]"}};
    static Guard guard = {&plan,
                          -1,
                          {logins, COUNT(logins)},
                          .keeps_values = true,
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    may_show_password =
        memchr(input.data, '\x02', input.size) || memchr(input.data, '\\', input.size);
    unsigned long choice = strtoul(take_first_line(&input).data, NULL, 2);
    char *dashes = memmem(input.data, input.size, "--\n", 3);
    from_tool = (Bytes){input.data, dashes ? (size_t)(dashes - input.data) : input.size};
    from_server = dashes ? (Bytes){dashes + 3, input.size - from_tool.size - 3} : (Bytes){""};
    redis_begins_with(from_tool);
    try_table(arena, from_server, from_tool);

    plan.request_level = (Level)((choice & 3) % LEVEL_COUNT);
    piece = choice & 64 ? 3 : SIZE_MAX;
    Route route = {
        .endpoint.service = {SCHEME_REDIS, choice & 32 ? "app" : NULL, choice & 16 ? "2" : NULL},
        .source = "cache",
        .secret = choice & 8 ? logins[1] : NULL};
    if (choice & 4)
        route.rules.allow_keys = (Texts){.items = keys, .count = COUNT(keys), .line = 1};
    Connection connection = {
        &guard, {-1}, {open("/dev/null", O_RDWR | O_CLOEXEC)}, .routes = {&route, 1}, .exe = ""};
    redis_serve(&connection);
    check_output(&connection);
    connection_close(&connection);
}
