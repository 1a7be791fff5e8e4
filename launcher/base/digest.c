#include "base/digest.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* libsodium's SHA-256 has one implementation and no state, so it needs no sodium_init(), whose
 * probing of the CPU traps in a virtual machine. */

static Digest in_hex(const unsigned char raw[DIGEST_LENGTH / 2])
{
    Digest digest;
    sodium_bin2hex(digest.hex, sizeof digest.hex, raw, DIGEST_LENGTH / 2);
    return digest;
}

Digest digest_finish(crypto_hash_sha256_state *state)
{
    unsigned char raw[crypto_hash_sha256_BYTES];
    crypto_hash_sha256_final(state, raw);
    return in_hex(raw);
}

Digest digest_of(const void *data, size_t size)
{
    unsigned char raw[crypto_hash_sha256_BYTES];
    crypto_hash_sha256(raw, data, size);
    return in_hex(raw);
}

bool digest_parse(const char *text, Digest *digest)
{
    unsigned char raw[DIGEST_LENGTH / 2];
    if (strlen(text) != DIGEST_LENGTH ||
        sodium_hex2bin(raw, sizeof raw, text, DIGEST_LENGTH, NULL, NULL, NULL) < 0)
        return false;
    *digest = in_hex(raw);
    return true;
}

Digest digest_keyed(const char *key, const void *data, size_t size)
{
    unsigned char raw[crypto_auth_hmacsha256_BYTES];
    crypto_auth_hmacsha256_state state;
    crypto_auth_hmacsha256_init(&state, (const unsigned char *)key, strlen(key));
    crypto_auth_hmacsha256_update(&state, data, size);
    crypto_auth_hmacsha256_final(&state, raw);
    return in_hex(raw);
}

int64_t digest_number(const char *text)
{
    Digest digest = digest_of(text, strlen(text));
    digest.hex[15] = '\0';
    return strtoll(digest.hex, NULL, 16);
}

Digest digest_random(void)
{
    unsigned char raw[DIGEST_LENGTH / 2];
    arc4random_buf(raw, sizeof raw);
    return in_hex(raw);
}

bool digest_of_file(int fd, Digest *digest)
{
    crypto_hash_sha256_state state;
    crypto_hash_sha256_init(&state);
    unsigned char block[32768];
    ssize_t got;
    for (off_t at = 0; (got = pread(fd, block, sizeof block, at)) > 0; at += got)
        crypto_hash_sha256_update(&state, block, (size_t)got);
    *digest = digest_finish(&state);
    return got == 0;
}
