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
    PROMISE_REQUESTS,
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
    {"requests", PROMISE_REQUESTS},
    {0},
};

typedef enum {
    PROTOCOL_TCP,
    PROTOCOL_UDP,
    PROTOCOL_UNIX
} Protocol;

typedef enum {
    SCHEME_NONE,
    SCHEME_HTTP,
    SCHEME_POSTGRES,
    SCHEME_REDIS,
} Scheme;

/* As libpq's sslmode, the weakest first. */
typedef enum {
    TLS_UNSET,
    TLS_DISABLE,
    TLS_PREFER,
    TLS_REQUIRE,
    TLS_VERIFY_CA,
    TLS_VERIFY_FULL,
} TlsMode;

/* What an endpoint's URL, or its well-known port, says of the server. */
typedef struct {
    Scheme scheme;
    const char *user;     /* NULL for any */
    const char *database; /* NULL for any */
    TlsMode tls;
    const char *ca_file; /* NULL for the system's */
} Service;

static inline bool service_is_guarded(const Service *service)
{
    return service->scheme != SCHEME_NONE;
}

static inline bool service_is_database(const Service *service)
{
    return service->scheme >= SCHEME_POSTGRES;
}

typedef struct {
    const char *text; /* as written */
    int line;
    Protocol protocol;
    const char *name; /* a host's, *.DOMAIN, or a socket's path; NULL where there is an address */
    Address address;
    unsigned prefix;
    unsigned first_port;
    unsigned last_port;
    Service service;
} Endpoint;
typedef LIST(Endpoint) Endpoints;

static inline bool endpoint_is_wildcard(const Endpoint *endpoint)
{
    return endpoint->protocol != PROTOCOL_UNIX && endpoint->name && *endpoint->name == '*';
}

/* Of the environment, or a header. */
typedef struct {
    const char *name;
    const char *value;
    int line;
} Variable;
typedef LIST(Variable) Variables;

/* A data source's lists. An `allow_tables`, `allow_keys` or `allow_requests` that is left out
 * allows all. */
typedef struct {
    Texts allow_tables;
    Texts deny_tables;
    Texts deny_columns;
    Texts allow_functions;
    Texts allow_settings;
    Texts allow_keys;
    Texts allow_requests;
    Texts deny_requests;
    Texts read_requests;
    Texts graphql;
} RequestRules;

/* The line of the first list that keeps some requests out; or 0. */
static inline int request_rules_line(const RequestRules *rules)
{
    return rules->deny_requests.count ? rules->deny_requests.line : rules->allow_requests.line;
}

/* The line of the first list that keeps some tables or columns closed; or 0. */
static inline int table_rules_line(const RequestRules *rules)
{
    return rules->deny_tables.count    ? rules->deny_tables.line
           : rules->deny_columns.count ? rules->deny_columns.line
                                       : rules->allow_tables.line;
}

typedef struct {
    Amount memory;
    Amount processes;
    Amount cpu;
    Amount timeout;
    Amount scratch;
    Amount file_size;
} Limits;
