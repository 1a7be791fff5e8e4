#include "guard/connection/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>

#include "guard/connection/authority.h"
#include "guard/connection/certificates.h"

enum {
    HANDSHAKE_MS = 60000,
    READ_AHEAD_BYTES = 64 * 1024,
    NAME_OFFSET = 5, /* in its extension, after the lengths and the kind */
};

/* Where a server's connection has the guard as its data, it trusts the system. */
static int verify_server(X509_STORE_CTX *check, void *unused)
{
    (void)unused;
    Guard *guard =
        SSL_get_app_data(X509_STORE_CTX_get_ex_data(check, SSL_get_ex_data_X509_STORE_CTX_idx()));
    STACK_OF(X509) *chain = X509_STORE_CTX_get0_untrusted(check);
    for (int i = 0; guard && i < sk_X509_num(chain); i++)
        certificates_trust_issuers(guard, X509_STORE_CTX_get0_store(check),
                                   sk_X509_value(chain, i));
    if (guard)
        X509_STORE_CTX_set_flags(check, X509_V_FLAG_PARTIAL_CHAIN);
    return X509_verify_cert(check);
}

static Bytes extension_of(const Hello *hello, unsigned kind, size_t offset)
{
    const unsigned char *data;
    size_t size;
    if (!SSL_client_hello_get0_ext(hello->tls, kind, &data, &size))
        return (Bytes){0};
    size = size < offset ? 0 : size - offset;
    return (Bytes){memcpy(arena_alloc(hello->arena, size + 1), size ? data + offset : data, size),
                   size};
}

/* A tool's connection has its Hello as its data, if it has any. A list of several names has a NUL
 * in it. */
static int stop_at_hello(SSL *tls, int *alert, void *unused)
{
    (void)unused;
    Hello *hello = SSL_get_app_data(tls);
    if (!hello || hello->has_come)
        return SSL_CLIENT_HELLO_SUCCESS;
    Bytes name = extension_of(hello, TLSEXT_TYPE_server_name, NAME_OFFSET);
    hello->name = name.data;
    hello->protocols = extension_of(hello, TLSEXT_TYPE_application_layer_protocol_negotiation, 2);
    hello->has_come = !name.data || strlen(name.data) == name.size;
    *alert = SSL_AD_DECODE_ERROR;
    return hello->has_come ? SSL_CLIENT_HELLO_RETRY : SSL_CLIENT_HELLO_ERROR;
}

static int choose_protocol(SSL *tls, const unsigned char **chosen, unsigned char *length,
                           const unsigned char *offered, unsigned size, void *unused)
{
    (void)offered, (void)size, (void)unused;
    const Hello *hello = SSL_get_app_data(tls);
    if (!hello || !hello->chosen.size)
        return SSL_TLSEXT_ERR_NOACK;
    *chosen = (const unsigned char *)hello->chosen.data;
    *length = (unsigned char)hello->chosen.size;
    return SSL_TLSEXT_ERR_OK;
}

static SSL *new_tls(Guard *guard)
{
    SCOPED_LOCK(&guard->lock);
    if (guard->tls)
        return allocated(SSL_new(guard->tls));
    SSL_CTX *context = guard->tls = allocated(SSL_CTX_new(TLS_method()));
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context,
                        SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                  SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_read_ahead(context, true);
    SSL_CTX_set_default_read_buffer_len(context, READ_AHEAD_BYTES);
    SSL_CTX_set_cert_verify_callback(context, verify_server, NULL);
    SSL_CTX_set_client_hello_cb(context, stop_at_hello, NULL);
    SSL_CTX_set_alpn_select_cb(context, choose_protocol, NULL);
    return allocated(SSL_new(context));
}

const Route *tls_strictest_route(const Connection *connection)
{
    const Route *strictest = connection->routes.items;
    for_each(route, connection->routes)
        if (route->endpoint.service.tls > strictest->endpoint.service.tls)
            strictest = route;
    return strictest;
}

static const char *shake_hands(Channel *channel, SSL *tls)
{
    channel_flush(channel);
    channel->tls = tls;
    SSL_set_fd(tls, channel->fd);
    int cause = channel_size(channel) ? SSL_ERROR_SSL : SSL_ERROR_WANT_WRITE;
    while (cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE) {
        struct pollfd event = {channel->fd, cause == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT};
        if (poll(&event, 1, HANDSHAKE_MS) == 0)
            break;
        cause = SSL_get_error(tls, SSL_do_handshake(tls));
    }
    if (cause == SSL_ERROR_NONE)
        return NULL;
    long verdict = SSL_get_verify_mode(tls) ? SSL_get_verify_result(tls) : X509_V_OK;
    const char *why = verdict != X509_V_OK ? X509_verify_cert_error_string(verdict)
                                           : ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    channel->has_ended = channel->is_broken = true;
    return why ?: "the handshake was broken off";
}

static const char *with_name(Arena *arena, const char *names, const char *host)
{
    const char *kind = address_parse(host, &(Address){0}) ? "IP" : "DNS";
    return arena_format(arena, "%s,%s:%s", names, kind, host);
}

static const char *names_of_peer(Arena *arena, const Peer *peer)
{
    if (peer->protocol == PROTOCOL_UNIX)
        return "DNS:localhost";
    const char *names = arena_format(arena, "IP:%s", address_text(arena, &peer->address));
    return address_is_loopback(&peer->address) ? with_name(arena, names, "localhost") : names;
}

static const char *accept_as(Connection *connection, SSL *tls, const char *names)
{
    if (authority_certify(connection->guard, tls, names))
        return shake_hands(&connection->tool, tls);
    SSL_free(tls);
    return "OpenSSL cannot make a certificate";
}

const char *tls_accept_tool(Connection *connection)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *names = names_of_peer(&arena, &connection->peer);
    for_each(route, connection->routes)
        if (connection->peer.protocol != PROTOCOL_UNIX && route->endpoint.name)
            names = with_name(&arena, names, route->endpoint.name);
    SSL *tls = new_tls(connection->guard);
    SSL_set_accept_state(tls);
    return accept_as(connection, tls, names);
}

/* OpenSSL reads a copy, and has nowhere to write. */
bool tls_read_hello(Connection *connection, Hello *hello)
{
    Channel *tool = &connection->tool;
    *hello = (Hello){new_tls(connection->guard), &connection->arena};
    BIO *copy = allocated(BIO_new(BIO_s_mem()));
    SSL_set_bio(hello->tls, copy, allocated(BIO_new(BIO_s_null())));
    SSL_set_app_data(hello->tls, hello);
    SSL_set_accept_state(hello->tls);
    for (size_t copied = 0;;) {
        BIO_write(copy, channel_data(tool) + copied, (int)(channel_size(tool) - copied));
        copied = channel_size(tool);
        int cause = SSL_get_error(hello->tls, SSL_do_handshake(hello->tls));
        ERR_clear_error();
        if (cause != SSL_ERROR_WANT_READ || !connection_poll(connection, true, false, HANDSHAKE_MS))
            return hello->has_come;
    }
}

void hello_free(Hello *hello)
{
    if (hello->tls)
        SSL_free(hello->tls);
    hello->tls = NULL;
}

const char *tls_answer_hello(Connection *connection, Hello *hello, const char *host)
{
    SCOPED(arena_free) Arena arena = {0};
    SSL *tls = hello->tls;
    hello->tls = NULL;
    channel_take(&connection->tool, channel_size(&connection->tool));
    return accept_as(connection, tls,
                     with_name(&arena, names_of_peer(&arena, &connection->peer), host));
}

static SSL *new_client(Guard *guard, Routes routes, const char *host)
{
    SSL *tls = new_tls(guard);
    X509_STORE *store = allocated(X509_STORE_new());
    SSL_set0_verify_cert_store(tls, store);
    for_each(route, routes) {
        certificates_trust(store, route->trusted);
        if (route->trusts_system)
            SSL_set_app_data(tls, guard);
        if (route->endpoint.service.tls >= TLS_VERIFY_CA)
            SSL_set_verify(tls, SSL_VERIFY_PEER, NULL);
    }
    if (host && !address_parse(host, &(Address){0}))
        SSL_set_tlsext_host_name(tls, host);
    SSL_set_connect_state(tls);
    return tls;
}

static const char *connect_as(Connection *connection, SSL *tls, const char *verified_host)
{
    if (!verified_host || SSL_set1_host(tls, verified_host))
        return shake_hands(&connection->server, tls);
    SSL_free(tls);
    return "OpenSSL cannot check that name";
}

const char *tls_connect_server(Connection *connection, const Route *route)
{
    SCOPED(arena_free) Arena arena = {0};
    const Endpoint *endpoint = &route->endpoint;
    const char *name = endpoint->protocol == PROTOCOL_UNIX ? NULL : endpoint->name;
    return connect_as(connection, new_client(connection->guard, (Routes){(Route *)route, 1}, name),
                      endpoint->service.tls == TLS_VERIFY_FULL
                          ? name ?: address_text(&arena, &connection->peer.address)
                          : NULL);
}

const char *tls_connect_host(Connection *connection, Routes routes, const char *host,
                             Bytes protocols, Bytes *chosen)
{
    SSL *tls = new_client(connection->guard, routes, host);
    SSL_set_verify(tls, SSL_VERIFY_PEER, NULL);
    SSL_set_alpn_protos(tls, (const unsigned char *)protocols.data, (unsigned)protocols.size);
    const char *fault = connect_as(connection, tls, host);
    const unsigned char *name = NULL;
    unsigned length = 0;
    if (!fault)
        SSL_get0_alpn_selected(tls, &name, &length);
    *chosen = (Bytes){arena_slice(&connection->arena, (const char *)name ?: "", length), length};
    return fault;
}

/* A server lists its algorithms only in that request. */
bool tls_server_wants_certificate(const Connection *connection)
{
    SSL *tls = connection->server.tls;
    return tls && SSL_get_sigalgs(tls, -1, NULL, NULL, NULL, NULL, NULL) > 0;
}

const char *tls_remedy(const Connection *connection)
{
    switch (connection->server.tls ? SSL_get_verify_result(connection->server.tls) : X509_V_OK) {
    case X509_V_OK:
        return tls_server_wants_certificate(connection)
                   ? CLIENT_CERTIFICATE_ADVICE
                   : "the guard needs TLS 1.2 or later; if this port has none, write the endpoint "
                     "as http://";
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
        return "declare and use a name that the server's certificate has";
    case X509_V_ERR_CERT_HAS_EXPIRED:
    case X509_V_ERR_CERT_NOT_YET_VALID:
        return "renew the server's certificate, or correct this host's clock";
    default:
        return "if this server has a private authority, name its certificate as the data source's "
               "`ca`";
    }
}

Bytes tls_server_end_point(Connection *connection, Arena *arena)
{
    SSL *tls = connection->server.tls;
    X509 *certificate = tls ? SSL_get0_peer_certificate(tls) : NULL;
    int kind = NID_undef;
    if (certificate)
        X509_get_signature_info(certificate, &kind, NULL, NULL, NULL);
    const EVP_MD *hash = kind == NID_md5 || kind == NID_sha1 ? EVP_sha256()
                         : kind == NID_undef                 ? NULL
                                                             : EVP_get_digestbynid(kind);
    unsigned char *digest = arena_alloc(arena, EVP_MAX_MD_SIZE);
    unsigned size = 0;
    if (hash)
        X509_digest(certificate, hash, digest, &size);
    return (Bytes){(char *)digest, size};
}
