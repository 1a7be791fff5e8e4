/* TLS on either side. Towards the tool the guard signs with a key that it makes for this call. */
#pragma once

#include "guard/connection/connection.h"

/* The certificate of that key's authority, in PEM; empty on failure. */
Bytes tls_authority(Guard *guard, Arena *arena);

/* The one of a connection's routes that asks most of TLS. */
const Route *tls_strictest_route(const Connection *connection);

/* Each returns NULL, or what went wrong. Bytes that came ahead of the handshake fail it. */
const char *tls_accept_tool(Connection *connection);
const char *tls_connect_server(Connection *connection, const Route *route);

/* The hash of the server's certificate, as RFC 5929 has it; empty where it has none. */
Bytes tls_server_end_point(Connection *connection, Arena *arena);
