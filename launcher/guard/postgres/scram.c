#include "guard/postgres/scram.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <uninorm.h>
#include <unistr.h>

#include "base/base64.h"
#include "base/strings.h"

enum {
    NONCE_BYTES = 18,
    MOST_ROUNDS = 10000000,
};

typedef struct {
    unsigned char bytes[SHA256_DIGEST_LENGTH];
} Key;

static Key signed_with(Key key, const char *text)
{
    Key mark;
    HMAC(EVP_sha256(), key.bytes, sizeof key, (const unsigned char *)text, strlen(text), mark.bytes,
         NULL);
    return mark;
}

/* SASLprep is NFKC, but for some characters that nobody puts in a password. */
static Key salted(const char *password, Bytes salt, int rounds)
{
    Key key = {{0}};
    size_t size = strlen(password);
    const uint8_t *text = (const uint8_t *)password;
    SCOPED_MEMORY uint8_t *normal =
        u8_check(text, size) ? NULL : u8_normalize(UNINORM_NFKC, text, size, NULL, &size);
    PKCS5_PBKDF2_HMAC(normal ? (const char *)normal : password, (int)size,
                      (const unsigned char *)salt.data, (int)salt.size, rounds, EVP_sha256(),
                      sizeof key, key.bytes);
    return key;
}

const char *scram_first(Scram *scram, bool has_tls)
{
    unsigned char nonce[NONCE_BYTES];
    if (RAND_bytes(nonce, sizeof nonce) != 1)
        return NULL;
    scram->nonce = base64_of(scram->arena, nonce, sizeof nonce);
    scram->header = scram->end_point.size ? "p=tls-server-end-point,," : has_tls ? "y,," : "n,,";
    return arena_format(scram->arena, "%sn=,r=%s", scram->header, scram->nonce);
}

static const char *take_attribute(char **rest, const char *start)
{
    const char *attribute = strsep(rest, ",");
    return attribute && starts_with(attribute, start) ? attribute + strlen(start) : "";
}

const char *scram_final(Scram *scram, const char *server_first)
{
    Arena *arena = scram->arena;
    char *rest = arena_copy(arena, server_first);
    const char *nonce = take_attribute(&rest, "r=");
    Bytes salt = base64_bytes(arena, take_attribute(&rest, "s="));
    long rounds = strtol(take_attribute(&rest, "i="), NULL, 10);
    if (!scram->nonce || !starts_with(nonce, scram->nonce) || !salt.size || rounds < 1 ||
        rounds > MOST_ROUNDS)
        return NULL;

    size_t header_size = strlen(scram->header);
    char *binding = arena_alloc(arena, header_size + scram->end_point.size);
    memcpy(mempcpy(binding, scram->header, header_size), scram->end_point.data ?: "",
           scram->end_point.size);
    const char *start = arena_format(
        arena, "c=%s,r=%s", base64_of(arena, binding, header_size + scram->end_point.size), nonce);
    const char *exchange = arena_format(arena, "n=,r=%s,%s,%s", scram->nonce, server_first, start);

    Key password = salted(scram->password, salt, (int)rounds);
    Key proof = signed_with(password, "Client Key");
    Key stored;
    SHA256(proof.bytes, sizeof proof, stored.bytes);
    Key signature = signed_with(stored, exchange);
    for (size_t i = 0; i < sizeof proof; i++)
        proof.bytes[i] ^= signature.bytes[i];
    Key expected = signed_with(signed_with(password, "Server Key"), exchange);
    scram->server_proof = arena_format(arena, "v=%s", base64_of(arena, &expected, sizeof expected));
    return arena_format(arena, "%s,p=%s", start, base64_of(arena, &proof, sizeof proof));
}

static const char *md5_of(Arena *arena, const char *text, Bytes more)
{
    size_t length = strlen(text);
    char *both = arena_alloc(arena, length + more.size + 1);
    memcpy(mempcpy(both, text, length), more.data, more.size);
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    EVP_Digest(both, length + more.size, digest, &size, EVP_md5(), NULL);
    const char *hex = "";
    for (unsigned i = 0; i < size; i++)
        hex = arena_format(arena, "%s%02x", hex, digest[i]);
    return hex;
}

const char *md5_login(Arena *arena, const char *user, const char *password, Bytes salt)
{
    const char *stored = md5_of(arena, password, (Bytes){(char *)user, strlen(user)});
    return arena_format(arena, "md5%s", md5_of(arena, stored, salt));
}
