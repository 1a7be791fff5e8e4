#include "ci/learn/apis.h"

#include <fnmatch.h>

#include "base/path.h"
#include "policy/manifest/endpoint.h"
#include "policy/manifest/request_patterns.h"
#include "policy/plan/sites.h"

#define VERSION "v+([0-9.])*([a-z])*([0-9])"

/* One digit in a word, as in oauth2, makes no ID of it. */
static bool is_id(Arena *arena, const char *segment)
{
    const char *digit = strpbrk(segment, "0123456789");
    return strpbrk(segment, "*%@") || check_path_pattern(arena_format(arena, "/%s", segment)) ||
           (digit && (digit == segment || strpbrk(digit + 1, "0123456789")) &&
            (strlen(segment) > strlen("v10alpha10") ||
             fnmatch(VERSION, segment, FNM_EXTMATCH) != 0));
}

/* A target that was too long for the record ends in three dots. */
const char *request_entry(Arena *arena, const RequestTarget *target)
{
    const char *path = "";
    char *rest = arena_copy(arena, target->name);
    for (const char *segment; (segment = strsep(&rest, "/"));)
        if (*segment)
            path = arena_format(arena, "%s/%s", path,
                                !rest && ends_with(segment, "...") ? "**"
                                : is_id(arena, segment)            ? "*"
                                                                   : segment);
    return arena_format(arena, "%s %s", target->method, *path ? path : "/");
}

const char *request_family(Arena *arena, const char *entry)
{
    return starts_with(entry, "GET /") && !ends_with(entry, "/") && !ends_with(entry, "**")
               ? arena_format(arena, "%.*s/*", (int)(strrchr(entry, '/') - entry), entry)
               : entry;
}

bool request_is_search(const RequestTarget *target)
{
    return equal(target->method ?: "", "POST") &&
           fnmatch("*/@(search|_search|_msearch|_count)?(/)", target->name, FNM_EXTMATCH) == 0;
}

/* A name may have any address, and a client tries several. */
static void forget_addresses(Arena *arena, Needs *needs, const Endpoint *server)
{
    Strings texts = keys_of(arena, needs->connects);
    for_each(text, texts) {
        Endpoint used;
        if (!endpoint_parse(arena, *text, &used) && used.protocol == server->protocol &&
            used.first_port == server->first_port &&
            (used.protocol == PROTOCOL_UNIX
                 ? equal(used.name, server->name)
                 : server->name || address_in_range(&used.address, &server->address, ADDRESS_BITS)))
            json_object_del(needs->connects, *text);
    }
}

/* Unless an address is left that the command may have found by a name. */
static void forget_name_servers(Arena *arena, Needs *needs)
{
    Strings texts = keys_of(arena, needs->connects);
    Strings servers = {0};
    for_each(text, texts) {
        Endpoint used;
        if (endpoint_parse(arena, *text, &used) || used.protocol == PROTOCOL_UNIX)
            continue;
        if (used.first_port == DNS_PORT)
            list_add(arena, &servers, *text);
        else if (!address_is_loopback(&used.address))
            return;
    }
    for_each(text, servers)
        json_object_del(needs->connects, *text);
    needs->looks_up_names = false;
}

void name_endpoints(Arena *arena, Needs *needs, const SentRequests *requests)
{
    SCOPED_JSON json_t *known = json_object();
    SCOPED_JSON json_t *unread = json_object();
    bool has_name = false;
    for_each(request, requests->list) {
        RequestTarget target;
        Endpoint server;
        if (!request_target_parse(arena, request->targets.items[0], &target) || !target.method ||
            endpoint_parse(arena, target.server, &server))
            continue;
        if (!json_object_get(known, target.server))
            forget_addresses(arena, needs, &server);
        json_object_set_new_nocheck(known, target.server, json_null());
        has_name |= server.name && server.protocol == PROTOCOL_TCP;
        if (equal(target.method, "CONNECT"))
            json_object_set_new_nocheck(unread, request_target_address(arena, &target),
                                        json_null());
    }
    if (has_name)
        forget_name_servers(arena, needs);
    needs->has_unread_tls = json_object_size(unread);
    json_object_update(needs->connects, unread);
}
