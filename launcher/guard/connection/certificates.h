/* The authorities that the guard trusts. OpenSSL takes 40 ms to parse a system's bundle, so a
 * certificate of that is parsed only once a server has named it. */
#pragma once

#include <openssl/x509.h>

#include "guard/connection/connection.h"

static inline void free_certificate(X509 **certificate)
{
    X509_free(*certificate);
}

static inline void free_bio(BIO **bio)
{
    BIO_free(*bio);
}

/* Adds all that the text holds in PEM. */
void certificates_trust(X509_STORE *store, Bytes text);
/* Adds those of the system's that may have signed the certificate. */
void certificates_trust_issuers(Guard *guard, X509_STORE *store, const X509 *certificate);

/* A Java key store with those in `own`, which is PEM, and all that the guard trusts. */
void certificates_for_java(Guard *guard, Bytes own, Buffer *store);
