/* The plain types that a manifest and a plan share. */
#pragma once

#include "base/address.h"
#include "base/words.h"
#include "policy/yaml/settings.h"

typedef enum {
    LEVEL_READ,
    LEVEL_WRITE,
    LEVEL_ADMIN,
    LEVEL_COUNT
} Level;

typedef enum {
    STDIN_UNSET,
    STDIN_ARGS,
    STDIN_INHERIT,
    STDIN_NONE
} StdinMode;

typedef enum {
    ON_VIOLATION_FAIL,
    ON_VIOLATION_KILL,
    ON_VIOLATION_WARN
} OnViolation;

typedef enum {
    PROMISE_FILES,
    PROMISE_DENY,
    PROMISE_NETWORK,
    PROMISE_SYSCALLS,
    PROMISE_ISOLATION,
    PROMISE_LIFETIME,
    PROMISE_MEMORY,
    PROMISE_PROCESSES,
    PROMISE_CPU,
    PROMISE_SCRATCH,
    PROMISE_TIMEOUT,
    PROMISE_AUDIT,
    PROMISE_COUNT,
} Promise;

static const Word PROMISE_WORDS[] = {
    {"files", PROMISE_FILES},
    {"deny", PROMISE_DENY},
    {"network", PROMISE_NETWORK},
    {"syscalls", PROMISE_SYSCALLS},
    {"isolation", PROMISE_ISOLATION},
    {"lifetime", PROMISE_LIFETIME},
    {"memory", PROMISE_MEMORY},
    {"processes", PROMISE_PROCESSES},
    {"cpu", PROMISE_CPU},
    {"scratch", PROMISE_SCRATCH},
    {"timeout", PROMISE_TIMEOUT},
    {"audit", PROMISE_AUDIT},
    {0},
};

typedef enum {
    PROTOCOL_TCP,
    PROTOCOL_UDP,
    PROTOCOL_UNIX
} Protocol;

typedef struct {
    const char *text; /* as written */
    int line;
    Protocol protocol;
    const char *name; /* a host's name or a socket's path; NULL where there is an address */
    Address address;
    unsigned prefix;
    unsigned first_port;
    unsigned last_port;
} Endpoint;
typedef LIST(Endpoint) Endpoints;

typedef struct {
    Amount memory;
    Amount processes;
    Amount cpu;
    Amount timeout;
    Amount scratch;
    Amount file_size;
} Limits;
