#include "guard/connection/certificates.h"

#include <endian.h>
#include <openssl/err.h>
#include <openssl/pem.h>

typedef LIST(Bytes) Encodings;

static void add_encodings(Arena *arena, Bytes text, Encodings *all)
{
    SCOPED(free_bio) BIO *input = allocated(BIO_new_mem_buf(text.data ?: "", (int)text.size));
    unsigned char *data;
    for (long size; PEM_bytes_read_bio(&data, &size, NULL, PEM_STRING_X509, input, NULL, NULL);
         OPENSSL_free(data))
        list_add(
            arena, all,
            (Bytes){memcpy(arena_alloc(arena, (size_t)size), data, (size_t)size), (size_t)size});
    ERR_clear_error();
}

static Encodings system_encodings(Guard *guard)
{
    SCOPED_LOCK(&guard->lock);
    Encodings all = {guard->system_authorities.items, guard->system_authorities.count};
    if (!all.count)
        add_encodings(&guard->arena, guard->plan->system_authorities, &all);
    guard->system_authorities.items = all.items;
    guard->system_authorities.count = all.count;
    return all;
}

static void trust(X509_STORE *store, const Bytes *encoding)
{
    const unsigned char *at = (const unsigned char *)encoding->data;
    SCOPED(free_certificate) X509 *certificate = d2i_X509(NULL, &at, (long)encoding->size);
    if (certificate)
        X509_STORE_add_cert(store, certificate);
    ERR_clear_error();
}

void certificates_trust(X509_STORE *store, Bytes text)
{
    SCOPED(arena_free) Arena arena = {0};
    Encodings all = {0};
    add_encodings(&arena, text, &all);
    for_each(encoding, all)
        trust(store, encoding);
}

void certificates_trust_issuers(Guard *guard, X509_STORE *store, const X509 *certificate)
{
    const unsigned char *name;
    size_t size;
    Encodings all = system_encodings(guard);
    if (X509_NAME_get0_der(X509_get_issuer_name(certificate), &name, &size))
        for_each(encoding, all)
            if (memmem(encoding->data, encoding->size, name, size))
                trust(store, encoding);
}

static void add_number(Buffer *store, size_t number, size_t width)
{
    uint64_t big = htobe64(number);
    buffer_add(store, (char *)(&big + 1) - width, width);
}

static void add_counted(Buffer *store, const char *data, size_t size, size_t width)
{
    add_number(store, size, width);
    buffer_add(store, data, size);
}

/* The format JKS, which each version of Java reads. Its checksum starts from the usual password. */
void certificates_for_java(Guard *guard, Bytes own, Buffer *store)
{
    enum {
        VERSION = 2,
        TRUSTED_CERTIFICATE = 2
    };
    static const char CHECKSUM_START[] = "\0c\0h\0a\0n\0g\0e\0i\0tMighty Aphrodite";
    SCOPED(arena_free) Arena arena = {0};
    Encodings all = {0};
    add_encodings(&arena, own, &all);
    for_each(route, guard->plan->routes)
        add_encodings(&arena, route->trusted, &all);
    Encodings system = system_encodings(guard);
    for_each(encoding, system)
        list_add(&arena, &all, *encoding);

    buffer_add(store, CHECKSUM_START, sizeof CHECKSUM_START - 1);
    add_number(store, 0xfeedfeed, 4);
    add_number(store, VERSION, 4);
    add_number(store, all.count, 4);
    for_each(encoding, all) {
        const char *alias = arena_format(&arena, "authority-%td", encoding - all.items);
        add_number(store, TRUSTED_CERTIFICATE, 4);
        add_counted(store, alias, strlen(alias), 2);
        add_number(store, 0, 8); /* when it was added */
        add_counted(store, "X.509", strlen("X.509"), 2);
        add_counted(store, encoding->data, encoding->size, 4);
    }
    unsigned char checksum[SHA_DIGEST_LENGTH] = {0};
    EVP_Digest(store->data, store->size, checksum, NULL, EVP_sha1(), NULL);
    buffer_add(store, checksum, sizeof checksum);
    buffer_drop(store, sizeof CHECKSUM_START - 1);
}
