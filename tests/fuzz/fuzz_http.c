/* A connection of HTTP. The first line chooses the level and the size of the pieces. Then come the
 * tool's bytes, a line of two dashes, and the server's bytes. */
#include <fcntl.h>
#include <http_parser.h>
#include <sys/mman.h>

#include "channels.h"
#include "guard/http/exchange.h"
#include "guard/http/http.h"
#include "guard/http/http2.h"
#include "support.h"

#define SECRET "hidden-\xf1-value"

static Plan plan = {"0192-ab"};
static Bytes from_tool;
static Bytes from_server;
static size_t piece;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
bool __wrap_connection_poll(Connection *connection, bool reads_tool, bool reads_server, int ms);
bool __wrap_connection_wait(Connection *connection, bool wants_tool);
bool __wrap_message_send(int socket, const Message *message);
bool __wrap_message_receive(int socket, Message *message);

bool __wrap_message_send(int socket, const Message *message)
{
    (void)socket, (void)message;
    return true;
}

bool __wrap_message_receive(int socket, Message *message)
{
    (void)socket;
    *message = (Message){MESSAGE_VERDICT};
    return true;
}

/* The server speaks only once it has been sent something. */
bool __wrap_connection_poll(Connection *connection, bool reads_tool, bool reads_server, int ms)
{
    (void)ms;
    Channel *server = &connection->server;
    reads_tool &= !connection->tool.has_ended;
    reads_server &= !server->has_ended && lseek(server->fd, 0, SEEK_CUR) > 0;
    if (reads_server && (from_server.size || !reads_tool))
        give(server, &from_server, piece);
    else if (reads_tool)
        give(&connection->tool, &from_tool, piece);
    return reads_tool || reads_server;
}

bool __wrap_connection_wait(Connection *connection, bool wants_tool)
{
    return __wrap_connection_poll(connection, wants_tool, true, -1);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static int check_target(http_parser *parser, const char *target, size_t size)
{
    const char *method = parser->data;
    bool reads = starts_with(method, "GET ") || starts_with(method, "HEAD ") ||
                 starts_with(method, "OPTIONS ");
    const char *query = memchr(target, '?', size) ?: target + size;
    expect(!starts_with(method, "DELETE "));
    expect(reads || plan.request_level > LEVEL_READ || starts_with(target, "/graphql") ||
           starts_with(target, "/search") || starts_with(target, "/grpc.") ||
           memmem(target, size, "git-upload-pack", strlen("git-upload-pack")));
    expect(strncasecmp(target, "/secret/", strlen("/secret/")) != 0);
    expect(!memmem(target, (size_t)(query - target), "/../", 4));
    return 0;
}

static int pause_parser(http_parser *parser)
{
    http_parser_pause(parser, true);
    return 0;
}

/* A server of HTTP/1 finds only requests that are allowed. The parser knows only some methods. */
static void check_requests(Bytes sent)
{
    static const http_parser_settings SETTINGS = {.on_url = check_target,
                                                  .on_message_complete = pause_parser};
    http_parser parser = {0};
    if (!sent.size || starts_with(sent.data, HTTP2_PREFACE))
        return;
    for (char *at = sent.data, *end = at + sent.size; at < end && !parser.upgrade;) {
        parser.data = at;
        at += strspn(at, METHOD_CHARACTERS);
        http_parser_init(&parser, HTTP_REQUEST);
        http_parser_execute(&parser, &SETTINGS, "POST", strlen("POST"));
        at += http_parser_execute(&parser, &SETTINGS, at, (size_t)(end - at));
        expect(!parser.http_errno || parser.http_errno == HPE_PAUSED);
    }
}

static Bytes written_to(Arena *arena, int fd)
{
    Bytes bytes = {0};
    expect(lseek(fd, 0, SEEK_SET) == 0 && read_to_end(arena, fd, SIZE_MAX / 2, &bytes));
    return bytes;
}

void fuzz(Arena *arena, Bytes input)
{
    static const char *logins[] = {"api", "TOKEN", SECRET};
    static Text denied[] = {{"* /secret/**"}, {"DELETE /**"}};
    static Guard guard = {&plan,
                          -1,
                          {logins, COUNT(logins)},
                          .keeps_values = true,
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    unsigned long choice = strtoul(take_first_line(&input).data, NULL, 2);
    char *dashes = memmem(input.data, input.size, "--\n", 3);
    from_tool = (Bytes){input.data, dashes ? (size_t)(dashes - input.data) : input.size};
    from_server = dashes ? (Bytes){dashes + 3, input.size - from_tool.size - 3} : (Bytes){""};
    bool knows_secret = memchr(from_tool.data, '\xf1', from_tool.size);

    Peer peer = {PROTOCOL_TCP, in6addr_loopback, 80};
    Route route = {{"localhost:80",
                    1,
                    PROTOCOL_TCP,
                    "localhost",
                    peer.address,
                    ADDRESS_BITS,
                    80,
                    80,
                    {SCHEME_HTTP}},
                   "api",
                   {.deny_requests = {denied, COUNT(denied), .line = 1},
                    .read_requests = {&(Text){"POST /search"}, 1, .line = 1},
                    .graphql = {&(Text){"/graphql"}, 1, .line = 1}},
                   .headers = {&(Variable){"Key", "a {TOKEN}"}, 1}};
    plan.routes = (Routes){&route, 1};
    plan.request_level = choice & 1 ? LEVEL_WRITE : LEVEL_READ;
    piece = choice & 2 ? 3 : SIZE_MAX;
    SCOPED_FD int to_tool = memfd_create("tool", 0);
    SCOPED_FD int to_server = memfd_create("server", 0);
    Connection connection;
    connection_open(&connection, &guard, dup(to_tool), dup(to_server), &peer);
    http_serve(&connection);
    connection_close(&connection);

    Bytes shown = written_to(arena, to_tool);
    /* The bytes of HTTP/2's own frames are no text. */
    expect(knows_secret || !starts_with(shown.data, "HTTP/") ||
           !memmem(shown.data, shown.size, SECRET, strlen(SECRET)));
    check_requests(written_to(arena, to_server));
    expect(!guard.held_bytes);
}
