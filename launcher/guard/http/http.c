#include "guard/http/http.h"

#include <fnmatch.h>

#include "guard/connection/records.h"
#include "guard/connection/tls.h"
#include "guard/connection/unread.h"
#include "guard/http/http1.h"
#include "guard/http/http2.h"

enum {
    FIRST_RECORD_TYPE = 20,
    LAST_RECORD_TYPE = 24,
};

static const Route *find_route(const Connection *connection, Scheme scheme, const Site *site)
{
    for_each(route, connection->routes)
        if (route->endpoint.service.scheme == scheme && (!site || route_has_site(route, site)))
            return route;
    return NULL;
}

static bool is_learning(const Connection *connection)
{
    return !connection->routes.count && connection->guard->plan->opens_network;
}

static bool has_https(const Connection *connection)
{
    for_each(route, connection->routes)
        if (route->endpoint.service.tls)
            return true;
    return false;
}

/* False where the tool has ended, or the server has spoken, before that many have come. */
static bool await_bytes(Connection *connection, size_t count)
{
    while (channel_size(&connection->tool) < count)
        if (connection->tool.has_ended || channel_size(&connection->server) ||
            connection->server.has_ended || !connection_poll(connection, true, true, -1))
            return false;
    return true;
}

static bool awaits_dialer(const Connection *connection)
{
    return connection->server.fd < 0;
}

static bool is_record_type(unsigned char byte)
{
    return byte >= FIRST_RECORD_TYPE && byte <= LAST_RECORD_TYPE;
}

/* Where any protocol may be spoken, it takes more than the first byte to be sure. Some servers take
 * any version up to 15.255, for a hello and for the empty or short records that they skip. */
static bool starts_with_tls(Connection *connection)
{
    const Channel *tool = &connection->tool;
    if (!await_bytes(connection, 1) || !is_record_type((unsigned char)*channel_data(tool)))
        return false;
    if (awaits_dialer(connection))
        return true;
    if (!await_bytes(connection, 2) || (unsigned char)channel_data(tool)[1] > 15 ||
        !await_bytes(connection, 6))
        return false;
    const unsigned char *start = (unsigned char *)channel_data(tool);
    return (start[1] == 3 && start[2] >= 1 && start[2] <= 4) || start[5] == 1 ||
           (!start[3] && !start[4] && is_record_type(start[5]));
}

static void refuse_site(Connection *connection, const Site *site, const char *hint)
{
    Arena *arena = &connection->arena;
    record_refusal(connection, (Refusal){OPERATION_CONNECT,
                                         site->host && site->protocol == PROTOCOL_TCP
                                             ? host_with_port(arena, site->host, site->port)
                                             : peer_text(arena, &connection->peer),
                                         .hint = hint});
}

static void refuse_name(Connection *connection, const Site *site)
{
    Arena *arena = &connection->arena;
    refuse_site(
        connection, site,
        site->host && site->protocol == PROTOCOL_TCP
            ? arena_format(arena,
                           "the server name in TLS has to be a declared one: add \"%s\" to "
                           "the endpoints of one of its sources, or to sandbox.network",
                           site_origin(arena, site, true))
            : "the client has to start TLS with a declared name as the server's; to let any "
              "bytes pass, declare the address");
}

static void pass_unread(Connection *connection, const Route *route, const Site *site, bool is_tls)
{
    bool is_wildcard = route && endpoint_is_wildcard(&route->endpoint);
    DialReply reply = upstream_dial(connection, site, is_tls, is_wildcard);
    if (reply.outcome == DIAL_REFUSED)
        refuse_site(connection, site, dial_refusal_hint(&connection->arena, &reply));
    if (reply.outcome == DIAL_FAILED && route && !is_wildcard)
        record_outcome(connection->guard, record_connect(connection, site, true), monotonic_us(),
                       "unreachable", 0);
    connection->tool.is_cut = dial_has_failed(&reply);
    if (!dial_has_failed(&reply))
        connection_pass_unread(connection);
}

static void serve_requests(Upstream *upstream)
{
    Connection *connection = upstream->connection;
    Channel *tool = &connection->tool;
    size_t size;
    while ((size = channel_size(tool)) < strlen(HTTP2_PREFACE) &&
           strncmp(channel_data(tool), HTTP2_PREFACE, size) == 0 && !tool->has_ended &&
           (upstream->failure || !connection->server.has_ended) &&
           connection_poll(connection, true, !channel_size(&connection->server), -1))
        continue;
    upstream->is_http2 = starts_with(channel_data(tool), HTTP2_PREFACE);
    (upstream->is_http2 ? http2_serve : http1_serve)(upstream);
}

/* The versions of HTTP among those that the tool offers. The server's choice then goes to the tool.
 */
static Bytes http_protocols(Arena *arena, Bytes offered)
{
    Bytes kept = {arena_alloc(arena, offered.size + 1)};
    for (size_t at = 0, size; at < offered.size; at += size) {
        size = 1 + (size_t)(unsigned char)offered.data[at];
        const char *name =
            at + size > offered.size ? "" : arena_slice(arena, offered.data + at + 1, size - 1);
        if (strlen(name) == size - 1 && fnmatch("@(h2|http/1.[01])", name, FNM_EXTMATCH) == 0) {
            memcpy(kept.data + kept.size, offered.data + at, size);
            kept.size += size;
        }
    }
    return kept;
}

/* A site that is not declared gets no connection, and each request for it is told so. */
static void decrypt(Upstream *upstream, Hello *hello, const Site *site)
{
    Connection *connection = upstream->connection;
    Bytes protocols = http_protocols(&connection->arena, hello->protocols);
    hello->chosen = upstream->site.host && upstream_connect(upstream, protocols)
                        ? upstream->protocol
                        : (Bytes){protocols.data + 1, (size_t)*protocols.data};
    const char *fault = tls_answer_hello(connection, hello, site->host);
    if (!fault)
        serve_requests(upstream);
    if (upstream->has_request)
        return;
    if (!upstream->site.host)
        return refuse_name(connection, site);
    if (fault && (strstr(fault, "unknown ca") || strstr(fault, "certificate")))
        record_refusal(
            connection,
            (Refusal){OPERATION_CONNECT, host_with_port(&connection->arena, site->host, site->port),
                      .hint = "have the client trust $SSL_CERT_FILE or the data source's `ca`; or "
                              "declare NAME:PORT under sandbox.network, which is not decrypted",
                      .excuse = "the client did not trust the guard's certificate"});
}

/* The manifest that is learnt must work, so a server that the guard cannot verify is passed unread.
 */
static void learn_from_tls(Upstream *upstream, Hello *hello, const Site *site)
{
    Connection *connection = upstream->connection;
    Bytes protocols = http_protocols(&connection->arena, hello->protocols);
    if (site->host && site->protocol == PROTOCOL_TCP &&
        (hello->protocols.size ? protocols.size : site->port == HTTPS_PORT)) {
        upstream_choose(upstream, site);
        if (upstream_connect(upstream, protocols))
            return decrypt(upstream, hello, site);
    }
    if (site->host && site->protocol == PROTOCOL_TCP)
        record_connect(connection, site, true);
    Site address = upstream_usual_site(upstream, &connection->arena);
    pass_unread(connection, NULL, &address, false);
}

static void serve_tls(Upstream *upstream)
{
    Connection *connection = upstream->connection;
    Arena *arena = &connection->arena;
    SCOPED(hello_free) Hello hello;
    bool has_hello = tls_read_hello(connection, &hello);
    Site site = !has_hello   ? (Site){PROTOCOL_TCP}
                : hello.name ? upstream_site(upstream, arena, hello.name)
                             : upstream_usual_site(upstream, arena);
    if (hello.name && strchr(hello.name, ':'))
        site.host = NULL;
    if (is_learning(connection))
        return learn_from_tls(upstream, &hello, &site);
    const Route *bare = site.host ? find_route(connection, SCHEME_NONE, &site) : NULL;
    bool needs_name = awaits_dialer(connection) && !address_is_loopback(&connection->peer.address);
    if (upstream_routes(upstream, arena, &site).count)
        upstream_choose(upstream, &site);
    else if (bare && (hello.name || !needs_name) && !find_route(connection, SCHEME_HTTP, &site))
        return pass_unread(connection, bare, &site, true);
    if (site.host && has_https(connection))
        return decrypt(upstream, &hello, &site);
    static const char ACCESS_DENIED[] = {21, 3, 3, 0, 2, 2, 49}; /* a fatal alert */
    refuse_name(connection, hello.name ? &site : &(Site){0});
    channel_put(&connection->tool, ACCESS_DENIED, sizeof ACCESS_DENIED);
}

static bool starts_with_request(const Channel *tool)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *start = channel_data(tool);
    return fnmatch("+([A-Z]) [/*]* HTTP/[12].[01]",
                   arena_slice(&arena, start, strcspn(start, "\r\n")), FNM_EXTMATCH) == 0;
}

void http_serve(Connection *connection)
{
    Upstream upstream = {connection, starts_with_tls(connection)};
    if (upstream.is_tls)
        return serve_tls(&upstream);
    if (find_route(connection, SCHEME_HTTP, NULL) ||
        (is_learning(connection) && starts_with_request(&connection->tool)))
        return serve_requests(&upstream);
    Site site = upstream_usual_site(&upstream, &connection->arena);
    const Route *bare = find_route(connection, SCHEME_NONE, &site);
    if (bare || is_learning(connection))
        pass_unread(connection, bare, &site, false);
    else if (channel_size(&connection->tool))
        refuse_name(connection, &(Site){0});
}
