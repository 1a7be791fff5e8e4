/* What the bridge knows of its server, and the headers that follow from that. */
#pragma once

#include "base/text.h"

typedef struct {
    const char *url;
    Arena arena;
    const char *id;      /* NULL where the server has given none */
    const char *version; /* NULL without a handshake, as in revision 2026-07-28 */
    json_t *schemas;     /* of each tool's input, where there was no handshake */
} Session;

/* `id` is from the reply's head, or NULL. */
void session_learn(Session *session, const json_t *request, const json_t *result, const char *id);
/* Each as "Name: value". `message` is NULL for a request without a body. */
Strings session_headers(Arena *arena, const Session *session, const json_t *message);
/* Whether it can be a header's value as it is. */
bool fits_header(const char *text);
