/* The targets of the guard's requests and refusals, such as postgres://db:5432/shop/public.orders
 * or GET https://api.example.com/v1/tickets, taken apart. */
#pragma once

#include "policy/plan/attempt.h"

typedef enum {
    NAMED_NOTHING,
    NAMED_RELATION, /* or one of its columns */
    NAMED_FUNCTION,
    NAMED_SETTING,
    NAMED_STATEMENT, /* a kind of one */
    NAMED_KEY,
    NAMED_PATH, /* of a URL; or "" */
} NamedKind;

typedef struct {
    Scheme scheme;
    const char *server;   /* postgres://db:5432 */
    const char *database; /* "" where there is none */
    NamedKind kind;
    const char *spelling; /* all that follows the database */
    const char *name;     /* the same, without a function's () or a setting's SET or SHOW */
    const char *method;   /* of HTTP; NULL for a URL alone */
} RequestTarget;

/* SCHEME_NONE for any other target, such as a path or an address. */
Scheme request_target_scheme(const char *text);
/* False for any other target. */
bool request_target_parse(Arena *arena, const char *text, RequestTarget *target);
/* HOST:PORT of a target of HTTP, also where the port is the usual one. */
const char *request_target_address(Arena *arena, const RequestTarget *target);
/* Whether the target of a `connect` is a name alone, which is what a look-up has. */
bool target_is_look_up(const char *target);
/* What follows "tried to", for a target of any kind. */
const char *deed_on(Arena *arena, Operation operation, const char *target);
