/* A source's `headers`, in whose values {NAME} stands for one of its secrets. */
#pragma once

#include "policy/manifest/decoder.h"

/* Marks a reply as the guard's own, and says whether the request was `sent` or `unsent`. */
#define GUARD_HEADER "X-Reach-Guard"

Decoder decode_headers;

/* The name in the first such place from `*text` on, or NULL. `*text` moves to its brace. */
const char *header_next_place(Arena *arena, const char **text);
/* A server that hands headers on as variables takes X_Key and x.key for X-Key. */
bool header_names_alike(const char *a, const char *b);
/* Whether it says how a message travels, which is for the guard alone to write. */
bool header_is_of_transport(const char *name);
