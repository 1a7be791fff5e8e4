#include "ci/diff/endpoints.h"

#include "base/strings.h"
#include "policy/manifest/url.h"

const Endpoint *endpoint_to_compare(const Collector *collector, const Endpoint *endpoint)
{
    Endpoint *copy = arena_alloc(collector->arena, sizeof *copy);
    *copy = *endpoint;
    if (endpoint->protocol == PROTOCOL_UNIX && *endpoint->name != '@') {
        copy->name = path_for(collector, endpoint->name);
        if (!is_url(endpoint->text))
            copy->text = arena_format(collector->arena, "unix:%s", copy->name);
    }
    if (endpoint->service.ca_file)
        copy->service.ca_file = path_for(collector, endpoint->service.ca_file);
    return copy;
}

static bool has_address(const Endpoint *wide, const Endpoint *narrow)
{
    if (wide->protocol != narrow->protocol || wide->first_port > narrow->first_port ||
        wide->last_port < narrow->last_port)
        return false;
    if (endpoint_is_wildcard(wide))
        return narrow->name && ends_with(narrow->name, wide->name + 1);
    if (wide->name || narrow->name)
        return wide->name && narrow->name && equal(wide->name, narrow->name);
    return wide->prefix <= narrow->prefix &&
           address_in_range(&narrow->address, &wide->address, wide->prefix);
}

static bool admits(const char *wide, const char *narrow)
{
    return !wide || (narrow && equal(wide, narrow));
}

bool endpoint_reaches(const Endpoint *wide, const Endpoint *narrow)
{
    const Service *a = &wide->service;
    const Service *b = &narrow->service;
    return has_address(wide, narrow) &&
           (!service_is_guarded(a) || (a->scheme == b->scheme && admits(a->user, b->user) &&
                                       admits(a->database, b->database)));
}

static int strength(TlsMode mode)
{
    return mode == TLS_DISABLE ? -1 : (int)mode;
}

bool endpoint_covers(const Endpoint *wide, const Endpoint *narrow)
{
    const Service *a = &wide->service;
    const Service *b = &narrow->service;
    return endpoint_reaches(wide, narrow) &&
           (!service_is_guarded(a) ||
            (strength(a->tls) <= strength(b->tls) &&
             (a->tls < TLS_VERIFY_CA || equal(a->ca_file ?: "", b->ca_file ?: ""))));
}

const char *endpoint_address(Arena *arena, const Endpoint *endpoint)
{
    const char *plain = endpoint->text;
    if (is_url(plain))
        url_parse(arena, endpoint->text, &(Service){0}, &plain);
    return plain + (starts_with(plain, "tcp:") ? strlen("tcp:") : 0);
}
