/* The call's own authority, whose key never leaves the guard. */
#pragma once

#include <openssl/types.h>

#include "guard/connection/connection.h"

/* Its certificate in PEM; empty on failure. */
Bytes authority_certificate(Guard *guard, Arena *arena);
/* Gives the TLS connection a certificate for `names`, as in "DNS:localhost,IP:127.0.0.1". */
bool authority_certify(Guard *guard, SSL *tls, const char *names);
