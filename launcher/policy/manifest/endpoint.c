#include "policy/manifest/endpoint.h"

#include <stdlib.h>

#include "base/strings.h"
#include "policy/manifest/url.h"
#include "policy/manifest/values.h"

enum {
    LAST_PORT = 65535
};

static bool parse_number(const char *text, unsigned highest, unsigned *number)
{
    size_t length = strlen(text);
    *number = (unsigned)strtoul(text, NULL, 10);
    return length > 0 && length <= 5 && strspn(text, "0123456789") == length && *number <= highest;
}

/* Ends `text` at `separator` and returns what followed it, or NULL. */
static char *cut(char *text, char separator)
{
    char *found = strrchr(text, separator);
    if (found)
        *found++ = '\0';
    return found;
}

static bool parse_ports(char *text, Endpoint *endpoint)
{
    if (equal(text, "*")) {
        endpoint->first_port = 1;
        endpoint->last_port = LAST_PORT;
        return true;
    }
    const char *last = cut(text, '-');
    return parse_number(text, LAST_PORT, &endpoint->first_port) &&
           parse_number(last ? last : text, LAST_PORT, &endpoint->last_port) &&
           endpoint->first_port > 0 && endpoint->first_port <= endpoint->last_port;
}

static const char *parse_host(Arena *arena, char *host, Endpoint *endpoint)
{
    bool is_bracketed = *host == '[' && strchr(host, ']');
    if (is_bracketed) { /* [fd00::]/8 and [fd00::/8] alike */
        char *close = strchr(++host, ']');
        memmove(close, close + 1, strlen(close));
    }
    const char *prefix = cut(host, '/');
    bool is_ipv6 = strchr(host, ':');
    if (is_ipv6 && !is_bracketed)
        return "needs brackets around an IPv6 address, as in [::1]:443";

    if (address_parse(host, &endpoint->address)) {
        unsigned width = is_ipv6 ? ADDRESS_BITS : IPV4_BITS;
        unsigned bits = width;
        if (prefix && !parse_number(prefix, width, &bits))
            return "has a bad prefix length; write a range as 10.1.0.0/16:5432";
        endpoint->prefix = ADDRESS_BITS - width + bits;
        return NULL;
    }
    const char *domain = starts_with(host, "*.") ? host + 2 : host;
    if (strchr(domain, '*'))
        return "has a * inside its host; write it as in https://*.example.com, or give a range "
               "such "
               "as 10.1.0.0/16:443";
    if (ends_with(host, "."))
        host[strlen(host) - 1] = '\0';
    if (prefix || is_bracketed || !is_host_name(domain))
        return "has no valid host; give a name in ASCII, an address or a range";
    endpoint->name = in_lower_case(arena, host);
    return NULL;
}

const char *endpoint_parse(Arena *arena, const char *text, Endpoint *endpoint)
{
    *endpoint = (Endpoint){.text = text};
    const char *fault = is_url(text) ? url_parse(arena, text, &endpoint->service, &text) : NULL;
    if (fault || (endpoint->service.ca_file && (fault = check_path(endpoint->service.ca_file))))
        return fault;
    if (strncasecmp(text, "unix:", 5) == 0) {
        endpoint->protocol = PROTOCOL_UNIX;
        endpoint->name = text + 5;
        return check_path(endpoint->name);
    }
    if (*text == '/' || starts_with(text, "./"))
        return "is a path; write a Unix socket as unix:PATH";
    if (strncasecmp(text, "udp:", 4) == 0)
        endpoint->protocol = PROTOCOL_UDP;
    if (endpoint->protocol == PROTOCOL_UDP || strncasecmp(text, "tcp:", 4) == 0)
        text += 4;

    char *host = arena_copy(arena, text);
    char *ports = ends_with(host, "]") ? NULL : cut(host, ':');
    if (!ports)
        return "has no port; write HOST:PORT, such as example.com:443";
    if (!parse_ports(ports, endpoint))
        return "has a bad port; give 1 to 65535, a range such as 8000-8099, or *";
    return parse_host(arena, host, endpoint);
}

static Endpoint *decode_endpoint(Value value, Endpoints *list)
{
    const char *text = value_text(value);
    if (!text)
        return NULL;
    if (url_has_password(text)) { /* which no message may quote */
        problem_add(&value.manifest->problems, value.line,
                    "`%s` has an entry with a password; take that out, and name where it is kept "
                    "under the data source's `secrets`",
                    value.key->name);
        return NULL;
    }
    Endpoint endpoint;
    const char *fault = endpoint_parse(&value.manifest->arena, text, &endpoint);
    if (fault)
        value_reject(value, "%s", fault);
    endpoint.line = value.line;
    list_add(&value.manifest->arena, list, endpoint);
    return &list->items[list->count - 1];
}

/* The guard has to be told the name, by TLS or by HTTP. */
static void check_wildcard(Value value, const Endpoint *endpoint, bool may_be_bare)
{
    if (endpoint && endpoint_is_wildcard(endpoint) && endpoint->service.scheme != SCHEME_HTTP &&
        (endpoint->service.scheme || endpoint->protocol != PROTOCOL_TCP || !may_be_bare))
        value_reject(value, "has a wildcard, which only HTTP and TLS can have; write it as in "
                            "https://*.example.com, or list each host");
}

void add_endpoint(Value value, void *field)
{
    check_wildcard(value, decode_endpoint(value, field), true);
}

void add_source_endpoint(Value value, void *field)
{
    Endpoint *endpoint = decode_endpoint(value, field);
    bool is_bare = endpoint && !endpoint->service.scheme;
    if (is_bare && endpoint->protocol == PROTOCOL_UNIX && postgres_socket_port(endpoint->name))
        endpoint->service.scheme = SCHEME_POSTGRES;
    if (is_bare && endpoint->protocol == PROTOCOL_TCP &&
        endpoint->first_port == endpoint->last_port)
        endpoint->service = service_of_port(endpoint->first_port);
    check_wildcard(value, endpoint, false);
}

void add_own_endpoint(Value value, void *field)
{
    const Endpoint *endpoint = decode_endpoint(value, field);
    if (endpoint && endpoint->service.scheme)
        value_reject(value, "is a URL; write HOST:PORT, such as 127.0.0.1:8080, or unix:PATH");
    else
        check_wildcard(value, endpoint, false);
}
