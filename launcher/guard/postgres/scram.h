/* The client's side of SCRAM-SHA-256 (RFC 5802 and 7677), and of PostgreSQL's older MD5 login. */
#pragma once

#include "base/file.h"

#define SCRAM "SCRAM-SHA-256"

typedef struct {
    Arena *arena;
    const char *password;
    Bytes end_point; /* of the TLS connection that the login is bound to; or empty */
    const char *header;
    const char *nonce;
    const char *server_proof; /* the last message that the server has to send */
} Scram;

/* `has_tls` lets a server notice that its offer to bind was taken out on the way. */
const char *scram_first(Scram *scram, bool has_tls);
/* NULL where the server's first message is not sound. */
const char *scram_final(Scram *scram, const char *server_first);

const char *md5_login(Arena *arena, const char *user, const char *password, Bytes salt);
