#include "guard/connection/authority.h"

#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "guard/connection/certificates.h"

enum {
    VALID_BEFORE_S = 3600, /* for a clock that is set back */
    VALID_AFTER_TIMEOUT_S = 3600,
    VALID_WITHOUT_TIMEOUT_S = 366 * 24 * 3600,
    MOST_KEPT = 256,
};

typedef struct {
    const char *names;
    X509 *certificate;
} Issued;

/* It is made when it is first needed, since most calls need none. */
typedef struct Authority {
    EVP_PKEY *key; /* its own, and that of each certificate that it signs */
    X509 *certificate;
    long valid_s;
    LIST(Issued) issued;
} Authority;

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
        X509_gmtime_adj(X509_getm_notAfter(made), authority->valid_s) &&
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

/* Takes no lock. NULL on failure. */
static Authority *authority_of(Guard *guard)
{
    if (!guard->authority) {
        Authority *authority = guard->authority = arena_alloc(&guard->arena, sizeof *authority);
        uint64_t timeout_s = guard->plan->limits.timeout.value / 1000;
        authority->valid_s =
            guard->plan->limits.timeout.value && timeout_s < VALID_WITHOUT_TIMEOUT_S
                ? (long)timeout_s + VALID_AFTER_TIMEOUT_S
                : VALID_WITHOUT_TIMEOUT_S;
        if ((authority->key = EVP_EC_gen("P-256")))
            authority->certificate = make_certificate(
                authority, arena_format(&guard->arena, "Reach %s", guard->plan->id), NULL);
    }
    return guard->authority->certificate ? guard->authority : NULL;
}

Bytes authority_certificate(Guard *guard, Arena *arena)
{
    SCOPED_LOCK(&guard->lock);
    const Authority *authority = authority_of(guard);
    SCOPED(free_bio) BIO *text = allocated(BIO_new(BIO_s_mem()));
    char *data = "";
    long size = authority && PEM_write_bio_X509(text, authority->certificate)
                    ? BIO_get_mem_data(text, &data)
                    : 0;
    return (Bytes){arena_slice(arena, data, (size_t)size), (size_t)size};
}

static bool present(const Authority *authority, SSL *tls, X509 *certificate)
{
    return certificate && SSL_use_certificate(tls, certificate) &&
           SSL_use_PrivateKey(tls, authority->key);
}

bool authority_certify(Guard *guard, SSL *tls, const char *names)
{
    SCOPED_LOCK(&guard->lock);
    Authority *authority = authority_of(guard);
    if (!authority)
        return false;
    for_each(issued, authority->issued)
        if (equal(issued->names, names))
            return present(authority, tls, issued->certificate);
    SCOPED(free_certificate) X509 *certificate = make_certificate(authority, "Reach guard", names);
    if (certificate && authority->issued.count < MOST_KEPT && X509_up_ref(certificate))
        list_add(&guard->arena, &authority->issued,
                 (Issued){arena_copy(&guard->arena, names), certificate});
    return present(authority, tls, certificate);
}
