#include "guard/connection/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>

enum {
    HANDSHAKE_MS = 60000,
    VALID_BEFORE_S = 3600, /* for a clock that is set back */
    VALID_AFTER_S = 366 * 24 * 3600,
};

/* Each part is made when it is first needed, since most calls need none. */
typedef struct Authority {
    EVP_PKEY *key; /* its own, and that of each certificate that it signs */
    X509 *certificate;
    SSL_CTX *context;
    LIST(X509_STORE *) stores; /* for each of the plan's routes */
} Authority;

static void free_certificate(X509 **certificate)
{
    X509_free(*certificate);
}

static void free_bio(BIO **bio)
{
    BIO_free(*bio);
}

static Authority *authority_of(Guard *guard)
{
    if (guard->authority)
        return guard->authority;
    Authority *authority = guard->authority = arena_alloc(&guard->arena, sizeof *authority);
    for (size_t i = 0; i < guard->plan->routes.count; i++)
        list_add(&guard->arena, &authority->stores, NULL);
    authority->context = allocated(SSL_CTX_new(TLS_method()));
    SSL_CTX_set_min_proto_version(authority->context, TLS1_2_VERSION);
    SSL_CTX_set_options(authority->context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(authority->context, 0);
    SSL_CTX_set_mode(authority->context,
                     SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    return authority;
}

static bool add_extension(X509 *certificate, X509 *issuer, int nid, const char *value)
{
    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, nid, value);
    bool is_added = extension && X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
    return is_added;
}

/* Without `names` it is the authority's own. */
static X509 *make_certificate(const Authority *authority, const char *title, const char *names)
{
    SCOPED(free_certificate) X509 *made = allocated(X509_new());
    X509 *issuer = names ? authority->certificate : made;
    uint64_t serial = 0;
    RAND_bytes((unsigned char *)&serial, sizeof serial);
    bool is_made =
        X509_set_version(made, X509_VERSION_3) &&
        ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial >> 1) &&
        X509_gmtime_adj(X509_getm_notBefore(made), -VALID_BEFORE_S) &&
        X509_gmtime_adj(X509_getm_notAfter(made), VALID_AFTER_S) &&
        X509_NAME_add_entry_by_NID(X509_get_subject_name(made), NID_commonName, MBSTRING_ASC,
                                   (const unsigned char *)title, -1, -1, 0) &&
        X509_set_issuer_name(made, X509_get_subject_name(issuer)) &&
        X509_set_pubkey(made, authority->key) &&
        (names ? add_extension(made, issuer, NID_subject_alt_name, names) &&
                     add_extension(made, issuer, NID_ext_key_usage, "serverAuth") &&
                     add_extension(made, issuer, NID_authority_key_identifier, "keyid")
               : add_extension(made, issuer, NID_basic_constraints, "critical,CA:TRUE,pathlen:0") &&
                     add_extension(made, issuer, NID_key_usage, "critical,keyCertSign") &&
                     add_extension(made, issuer, NID_subject_key_identifier, "hash")) &&
        X509_sign(made, authority->key, EVP_sha256());
    return is_made && X509_up_ref(made) ? made : NULL;
}

/* NULL on failure. */
static const Authority *signing_authority(Guard *guard)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED_LOCK(&guard->lock);
    Authority *authority = authority_of(guard);
    if (!authority->key && (authority->key = EVP_EC_gen("P-256")))
        authority->certificate =
            make_certificate(authority, arena_format(&arena, "Reach %s", guard->plan->id), NULL);
    return authority->certificate ? authority : NULL;
}

Bytes tls_authority(Guard *guard, Arena *arena)
{
    const Authority *authority = signing_authority(guard);
    SCOPED(free_bio) BIO *text = allocated(BIO_new(BIO_s_mem()));
    char *data = "";
    long size = authority && PEM_write_bio_X509(text, authority->certificate)
                    ? BIO_get_mem_data(text, &data)
                    : 0;
    return (Bytes){arena_slice(arena, data, (size_t)size), (size_t)size};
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

static const char *names_of(Arena *arena, const Connection *connection)
{
    const Peer *peer = &connection->peer;
    const char *names = peer->protocol == PROTOCOL_UNIX
                            ? "DNS:localhost"
                            : arena_format(arena, "IP:%s", address_text(arena, &peer->address));
    for_each(route, connection->routes)
        if (peer->protocol != PROTOCOL_UNIX && route->endpoint.name)
            names = arena_format(arena, "%s,DNS:%s", names, route->endpoint.name);
    if (address_is_loopback(&peer->address))
        names = arena_format(arena, "%s,DNS:localhost", names);
    return names;
}

const char *tls_accept_tool(Connection *connection)
{
    SCOPED(arena_free) Arena arena = {0};
    const Authority *authority = signing_authority(connection->guard);
    SCOPED(free_certificate)
    X509 *certificate =
        authority ? make_certificate(authority, "Reach guard", names_of(&arena, connection)) : NULL;
    if (!certificate)
        return "OpenSSL cannot make a certificate";
    SSL *tls = allocated(SSL_new(authority->context));
    SSL_use_certificate(tls, certificate);
    SSL_use_PrivateKey(tls, authority->key);
    SSL_set_accept_state(tls);
    return shake_hands(&connection->tool, tls);
}

static X509_STORE *read_store(Bytes text)
{
    X509_STORE *store = allocated(X509_STORE_new());
    SCOPED(free_bio) BIO *input = allocated(BIO_new_mem_buf(text.data, (int)text.size));
    for (X509 *certificate; (certificate = PEM_read_bio_X509(input, NULL, NULL, NULL));
         X509_free(certificate))
        X509_STORE_add_cert(store, certificate);
    ERR_clear_error();
    return store;
}

static SSL *new_client(Guard *guard, const Route *route)
{
    SCOPED_LOCK(&guard->lock);
    Authority *authority = authority_of(guard);
    SSL *tls = allocated(SSL_new(authority->context));
    for (size_t i = 0; i < authority->stores.count && route->trusted.size; i++) {
        X509_STORE **store = &authority->stores.items[i];
        if (guard->plan->routes.items[i].trusted.data == route->trusted.data)
            SSL_set1_verify_cert_store(tls, *store = *store ?: read_store(route->trusted));
    }
    return tls;
}

const char *tls_connect_server(Connection *connection, const Route *route)
{
    SCOPED(arena_free) Arena arena = {0};
    const Endpoint *endpoint = &route->endpoint;
    const char *name = endpoint->protocol == PROTOCOL_UNIX ? NULL : endpoint->name;
    SSL *tls = new_client(connection->guard, route);
    if (name)
        SSL_set_tlsext_host_name(tls, name);
    if (endpoint->service.tls >= TLS_VERIFY_CA)
        SSL_set_verify(tls, SSL_VERIFY_PEER, NULL);
    if (endpoint->service.tls == TLS_VERIFY_FULL &&
        !SSL_set1_host(tls, name ?: address_text(&arena, &connection->peer.address))) {
        SSL_free(tls);
        return "OpenSSL cannot check that name";
    }
    SSL_set_connect_state(tls);
    return shake_hands(&connection->server, tls);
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
