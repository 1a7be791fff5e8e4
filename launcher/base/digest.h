/* SHA-256, in the lower-case hex that sha256sum prints. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    DIGEST_LENGTH = 64
};

typedef struct {
    char hex[DIGEST_LENGTH + 1];
} Digest;

Digest digest_of(const void *data, size_t size);
struct crypto_hash_sha256_state;
Digest digest_finish(struct crypto_hash_sha256_state *state);
/* False, leaving `digest` alone, where the text is not one. It may be in either letter case. */
bool digest_parse(const char *text, Digest *digest);
/* HMAC-SHA-256. */
Digest digest_keyed(const char *key, const void *data, size_t size);
/* The digest's first 60 bits, as a number that stands for the text. */
int64_t digest_number(const char *text);
/* As many random digits, for a name that nobody can guess. */
Digest digest_random(void);
/* Leaves the descriptor's position alone. On failure errno says why. */
bool digest_of_file(int fd, Digest *digest);
