#include "policy/manifest/url.h"

#include <fnmatch.h>

#include "base/path.h"
#include "base/strings.h"
#include "base/url_path.h"

#define POSTGRES_SOCKET ".s.PGSQL."

static const struct {
    const char *name;
    Scheme scheme;
    unsigned port;
    TlsMode tls;
} SCHEMES[] = {
    {"postgres", SCHEME_POSTGRES, 5432}, {"postgresql", SCHEME_POSTGRES, 5432},
    {"redis", SCHEME_REDIS, 6379},       {"rediss", SCHEME_REDIS, 6379, TLS_VERIFY_FULL},
    {"http", SCHEME_HTTP, 80},           {"https", SCHEME_HTTP, 443, TLS_VERIFY_FULL},
};

const Word TLS_WORDS[] = {
    {"disable", TLS_DISABLE},
    {"prefer", TLS_PREFER},
    {"allow", TLS_PREFER},
    {"require", TLS_REQUIRE},
    {"verify-ca", TLS_VERIFY_CA},
    {"verify-full", TLS_VERIFY_FULL},
    {0},
};

/* Each is NULL where the URL leaves it out. */
typedef struct {
    const char *user;
    const char *host;
    const char *port;
    const char *database;
    const char *sslmode;
    const char *sslrootcert;
} Parts;

static const Word PARAMETERS[] = {
    {"user", offsetof(Parts, user)},
    {"host", offsetof(Parts, host)},
    {"port", offsetof(Parts, port)},
    {"dbname", offsetof(Parts, database)},
    {"sslmode", offsetof(Parts, sslmode)},
    {"sslrootcert", offsetof(Parts, sslrootcert)},
    {0},
};

bool is_url(const char *text)
{
    return fnmatch("+([a-zA-Z0-9+.-]|jdbc:)://*", text, FNM_EXTMATCH) == 0;
}

bool url_has_password(const char *text)
{
    const char *rest = strstr(text, "://");
    return (rest && fnmatch("*:*@*", rest + 3, 0) == 0) || strcasestr(text, "password=");
}

/* NULL for an empty text. */
static const char *unescaped(Arena *arena, const char *text)
{
    return text && *text ? url_unescape(arena, text, '?') : NULL;
}

static const char *split(Arena *arena, char *rest, Parts *parts)
{
    char *path = strsep(&rest, "?");
    char *host = strsep(&path, "/");
    if (strchr(host, '@'))
        parts->user = unescaped(arena, strsep(&host, "@"));
    char *port = ends_with(host, "]") ? NULL : strrchr(host, ':');
    if (port)
        *port++ = '\0';
    parts->host = unescaped(arena, host);
    parts->port = unescaped(arena, port);
    if (path && ends_with(path, "/"))
        path[strlen(path) - 1] = '\0';
    parts->database = unescaped(arena, path);
    for (char *value; (value = strsep(&rest, "&"));) {
        const Word *parameter = word_find(PARAMETERS, strsep(&value, "="));
        if (!parameter)
            return "has a parameter that is the client's own affair; keep only sslmode, "
                   "sslrootcert, host, port, user and dbname";
        *(const char **)((char *)parts + parameter->value) = unescaped(arena, value);
    }
    return NULL;
}

static const char *take_tls(const Parts *parts, Service *service)
{
    const Word *mode = parts->sslmode ? word_find(TLS_WORDS, parts->sslmode) : NULL;
    if (parts->sslmode && !mode)
        return "has an unknown sslmode; use disable, prefer, require, verify-ca or verify-full";
    if (service->scheme == SCHEME_REDIS && (mode || parts->sslrootcert) &&
        (!service->tls || (mode && mode->value < TLS_REQUIRE)))
        return "mixes TLS and none; write rediss:// for TLS, with an sslmode of require or above";
    service->tls = mode                 ? (TlsMode)mode->value
                   : parts->sslrootcert ? TLS_VERIFY_FULL
                                        : service->tls;
    if (!parts->sslrootcert)
        return NULL;
    if (service->tls < TLS_REQUIRE)
        return "has an sslrootcert that its sslmode would not use; write sslmode=verify-full";
    if (service->tls == TLS_REQUIRE) /* as in libpq */
        service->tls = TLS_VERIFY_CA;
    service->ca_file = equal(parts->sslrootcert, "system") ? NULL : parts->sslrootcert;
    return NULL;
}

static const char *check_parts(const Parts *parts, Scheme scheme)
{
    if (!parts->host)
        return "has no host; give one, or a Unix socket as ?host=PATH";
    if (strchr(parts->host, ','))
        return "has several hosts; list each as an endpoint of its own";
    if (parts->port && parts->port[strspn(parts->port, "0123456789")])
        return "has a bad port; give 1 to 65535";
    if (scheme == SCHEME_HTTP &&
        (parts->user || parts->database || parts->sslmode || parts->sslrootcert))
        return "has more than a host and a port, and the rest would not hold; remove it, and name "
               "paths under the source's `allow_requests`";
    if (scheme == SCHEME_REDIS && parts->database &&
        fnmatch("@(0|[1-9]*([0-9]))", parts->database, FNM_EXTMATCH) != 0)
        return "has a database that is no number; write it as in redis://cache:6379/0";
    return NULL;
}

const char *url_parse(Arena *arena, const char *text, Service *service, const char **plain)
{
    char *name = arena_copy(arena, text);
    char *rest = strstr(name, "://");
    *rest = '\0';
    size_t kind = 0;
    while (kind < COUNT(SCHEMES) && strcasecmp(name, SCHEMES[kind].name) != 0)
        kind++;
    if (kind == COUNT(SCHEMES))
        return "has an unknown scheme; write postgres://, redis://, rediss://, http:// or "
               "https://, which WebSockets and gRPC use too, or else HOST:PORT or unix:PATH";
    Parts parts = {0};
    const char *fault = split(arena, rest + 3, &parts) ?: check_parts(&parts, SCHEMES[kind].scheme);
    if (fault)
        return fault;
    *service = (Service){SCHEMES[kind].scheme, parts.user, parts.database, SCHEMES[kind].tls};
    const char *port = parts.port ?: arena_format(arena, "%u", SCHEMES[kind].port);
    if (!strchr("/.~$@", *parts.host))
        *plain = arena_format(arena, "tcp:%s:%s", parts.host, port);
    else if (service->scheme == SCHEME_POSTGRES && !postgres_socket_port(parts.host))
        *plain = arena_format(arena, "unix:%s/" POSTGRES_SOCKET "%s", parts.host, port);
    else if (service->scheme == SCHEME_HTTP && service->tls)
        return "is a Unix socket, which has no name to verify; write http://?host=PATH";
    else
        *plain = arena_format(arena, "unix:%s", parts.host);
    return take_tls(&parts, service);
}

Service service_of_port(unsigned port)
{
    for (size_t i = 0; i < COUNT(SCHEMES); i++)
        if (SCHEMES[i].port == port)
            return (Service){SCHEMES[i].scheme, .tls = SCHEMES[i].tls};
    return (Service){SCHEME_NONE};
}

unsigned postgres_socket_port(const char *path)
{
    const char *name = path_name(path);
    return fnmatch(POSTGRES_SOCKET "+([0-9])", name, FNM_EXTMATCH) == 0
               ? (unsigned)strtoul(name + strlen(POSTGRES_SOCKET), NULL, 10)
               : 0;
}
