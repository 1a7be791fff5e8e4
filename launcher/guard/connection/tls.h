/* TLS on either side of the guard. */
#pragma once

#include "guard/connection/connection.h"

#define CLIENT_CERTIFICATE_ADVICE                                                                  \
    "the server asks for a client's certificate, and the guard has none; if it needs one, "        \
    "declare "                                                                                     \
    "NAME:PORT under sandbox.network, which is not decrypted"

/* The one of a connection's routes that asks most of TLS. */
const Route *tls_strictest_route(const Connection *connection);

/* Each returns NULL, or what went wrong. Bytes that came ahead of the handshake fail it. */
const char *tls_accept_tool(Connection *connection);
const char *tls_connect_server(Connection *connection, const Route *route);

/* The hash of the server's certificate, as RFC 5929 has it; empty where it has none. */
Bytes tls_server_end_point(Connection *connection, Arena *arena);

/* What a client opens TLS with. */
typedef struct {
    struct ssl_st *tls; /* which waits to go on */
    Arena *arena;
    bool has_come;
    const char *name; /* the server's, as it came; or NULL */
    Bytes protocols;  /* as ALPN lists them: each after its length */
    Bytes chosen;     /* the one of them to answer with, without its length; or empty */
} Hello;

/* False where the tool sends none that is sound. Its bytes stay in the channel. */
bool tls_read_hello(Connection *connection, Hello *hello);
void hello_free(Hello *hello);
/* Goes on as the server `host`, a name or an address. Returns as the two above do. */
const char *tls_answer_hello(Connection *connection, Hello *hello, const char *host);
/* Verifies that the server is `host`, by what the routes trust. `chosen` gets the one of the
 * protocols that it has taken. */
const char *tls_connect_host(Connection *connection, Routes routes, const char *host,
                             Bytes protocols, Bytes *chosen);
/* After that: what to do about its failure. */
const char *tls_remedy(const Connection *connection);
bool tls_server_wants_certificate(const Connection *connection);
