#include "ci/learn/sources.h"

#include <ctype.h>

#include "ci/learn/apis.h"
#include "guard/sql/open_catalogues.h"
#include "policy/manifest/endpoint.h"
#include "policy/manifest/request_patterns.h"
#include "policy/manifest/sql_names.h"
#include "policy/plan/request_target.h"

#define UNLISTED "unlisted" /* marks a source that has had a request which no list can hold */

enum {
    PREFIX_FROM = 4 /* so many patterns have it, and it stands for them */
};

/* Up to the first part with a digit, which is taken for an ID, or with what a pattern cannot spell.
 */
static const char *key_pattern(Arena *arena, const char *key)
{
    size_t plain = 0;
    while (key[plain] && (isalpha((unsigned char)key[plain]) || strchr("_-.:/@#{}", key[plain])))
        plain++;
    if (!key[plain] && !ends_with(key, "..."))
        return key;
    size_t parts = plain;
    while (parts && !strchr(":/", key[parts - 1]))
        parts--;
    if (parts || plain)
        return arena_format(arena, "%.*s*", (int)(parts ?: plain), key);
    const char *pattern = "";
    for (; *key && *key != ':' && (isascii(*key) && isgraph(*key)); key++)
        pattern = arena_format(arena, "%s%s%c", pattern, strchr("*?[\\", *key) ? "\\" : "", *key);
    return arena_format(arena, "%s%s", pattern, *key == ':' ? ":*" : *key ? "*" : "");
}

static const char *key_family(Arena *arena, const char *pattern)
{
    const char *colon = strrchr(pattern, ':');
    return colon ? arena_format(arena, "%.*s:*", (int)(colon - pattern), pattern) : pattern;
}

/* Each is an object whose keys are the patterns. */
static json_t *fewer_patterns(Arena *arena, json_t *patterns,
                              const char *(*family_of)(Arena *, const char *))
{
    SCOPED_JSON json_t *families = json_object();
    json_t *fewer = json_object();
    const char *pattern;
    json_t *value;
    json_object_foreach(patterns, pattern, value)
        json_count_up(families, family_of(arena, pattern), 1);
    json_object_foreach(patterns, pattern, value) {
        const char *family = family_of(arena, pattern);
        bool is_one_of_many =
            json_count_at(families, family) >= PREFIX_FROM || json_object_get(patterns, family);
        json_object_set(fewer, is_one_of_many ? family : pattern, value);
    }
    return fewer;
}

/* NULL for what needs none. */
static const char *entry_for(Arena *arena, const RequestTarget *target)
{
    if (target->kind == NAMED_KEY)
        return key_pattern(arena, target->name);
    char *name = arena_copy(arena, target->name);
    const char *schema = strsep(&name, ".");
    if (!name || target->kind == NAMED_SETTING)
        return target->name;
    if (target->kind == NAMED_RELATION &&
        (equal(schema, "pg_temp") || catalogue_is_open(schema, name)))
        return NULL;
    return entry_for_table(arena, schema, name);
}

static void add_entry(Arena *arena, Needs *needs, json_t *source, const RequestTarget *target)
{
    static const struct {
        const char *key;
        TextCheck *check;
    } LISTS[] = {
        [NAMED_RELATION] = {"allow_tables", check_table},
        [NAMED_FUNCTION] = {"allow_functions", check_function},
        [NAMED_SETTING] = {"allow_settings", check_setting},
        [NAMED_KEY] = {"allow_keys", check_key_pattern},
    };
    const char *key = LISTS[target->kind].key;
    const char *entry = entry_for(arena, target);
    if (!key || !entry)
        return;
    if (LISTS[target->kind].check(entry) || !equal(printable(arena, entry), entry))
        needs_note(needs, "it used %s, which `%s` can name only by a wildcard", entry, key);
    else
        json_object_set_new(json_part(source, key, json_object), entry, json_null());
}

/* A GraphQL query needs no entry in `allow_requests`. */
static void add_request(Arena *arena, json_t *source, const SentRequest *request,
                        const RequestTarget *target)
{
    const char *entry = request_entry(arena, target);
    if (ends_with(request->statement ?: "", "a GraphQL query")) {
        json_object_set_new(json_part(source, "graphql", json_object), entry_path(entry),
                            json_null());
        return;
    }
    json_object_set_new(json_object_get(source, "allow_requests"), entry, json_null());
    if (request_is_search(target))
        json_object_set_new(json_part(source, "read_requests", json_object), entry, json_null());
}

static const char *unused_name(Arena *arena, json_t *sources, const RequestTarget *target,
                               const Endpoint *endpoint)
{
    bool has_host = endpoint->name && endpoint->protocol == PROTOCOL_TCP;
    char *stem = arena_format(arena, "%.40s",
                              target->scheme == SCHEME_HTTP    ? (has_host ? endpoint->name : "api")
                              : target->scheme == SCHEME_REDIS ? "redis"
                              : *target->database              ? target->database
                                                               : "postgres");
    for (char *at = stem; *at; at++)
        *at = isalnum((unsigned char)*at) ? *at : '_';
    const char *url;
    json_t *source;
    json_object_foreach(sources, url, source)
        if (equal(json_text_at(source, "source"), stem))
            return arena_format(arena, "%s_%zu", stem, json_object_size(sources) + 1);
    return stem;
}

/* `sources` goes from a URL to its source, whose lists are objects so far. */
static json_t *source_of(Arena *arena, Needs *needs, json_t *sources, const RequestTarget *target)
{
    static const char *const LISTS[] = {[SCHEME_HTTP] = "allow_requests",
                                        [SCHEME_POSTGRES] = "allow_tables",
                                        [SCHEME_REDIS] = "allow_keys"};
    const char *url = target->method
                          ? target->server
                          : arena_format(arena, "%s/%s", target->server, target->database);
    Endpoint endpoint;
    if (json_object_get(sources, url) || endpoint_parse(arena, url, &endpoint))
        return json_object_get(sources, url);
    if (!target->method)
        json_object_del(needs->connects, endpoint.protocol == PROTOCOL_UNIX
                                             ? arena_format(arena, "unix:%s", endpoint.name)
                                             : strstr(target->server, "//") + 2);
    json_t *source =
        json_pack("{ss s[o] s{}}", "source", unused_name(arena, sources, target, &endpoint),
                  "endpoints", json_name(url), LISTS[target->scheme]);
    json_object_set_new_nocheck(sources, url, source);
    return source;
}

static void finish_lists(Arena *arena, json_t *source)
{
    if (json_object_del(source, UNLISTED) == 0) {
        json_object_del(source, "allow_tables");
        json_object_del(source, "allow_keys");
    }
    const char *key;
    json_t *value;
    json_object_foreach(source, key, value) {
        if (!json_is_object(value))
            continue;
        SCOPED_JSON json_t *entries =
            equal(key, "allow_keys")       ? fewer_patterns(arena, value, key_family)
            : equal(key, "allow_requests") ? fewer_patterns(arena, value, request_family)
                                           : json_incref(value);
        json_object_set_new(source, key, json_names(sorted(keys_of(arena, entries))));
    }
}

DraftSources sources_for(Arena *arena, Needs *needs, const SentRequests *requests)
{
    SCOPED_JSON json_t *sources = json_object();
    DraftSources drafted = {json_array()};
    name_endpoints(arena, needs, requests);
    for_each(request, requests->list) {
        RequestTarget changed;
        request_target_parse(arena, request->targets.items[0], &changed);
        if (equal(changed.method ?: "", "CONNECT"))
            continue;
        bool writes = request->operation == OPERATION_WRITE && !request_is_search(&changed);
        drafted.has_api |= changed.scheme == SCHEME_HTTP;
        drafted.has_database |= changed.scheme != SCHEME_HTTP;
        drafted.has_search |= request_is_search(&changed);
        drafted.may_be_written |= writes;
        drafted.are_written |= writes && changed.kind != NAMED_FUNCTION;
        drafted.need_admin |= (request->counts.needs & NEEDS_ADMIN) != 0;
        for_each(text, request->targets) {
            RequestTarget target;
            json_t *source = request_target_parse(arena, *text, &target)
                                 ? source_of(arena, needs, sources, &target)
                                 : NULL;
            if (source && target.method)
                add_request(arena, source, request, &target);
            else if (source)
                add_entry(arena, needs, source, &target);
            if (source && (request->counts.needs & NEEDS_NO_LISTS))
                json_object_set_new(source, UNLISTED, json_true());
        }
    }
    if (requests->unlisted)
        needs_note(needs, "it sent too many different requests to list, so it may need more "
                          "tables, keys or paths, or to write them");
    const char *url;
    json_t *source;
    json_object_foreach(sources, url, source) {
        finish_lists(arena, source);
        json_array_append(drafted.list, source);
    }
    return drafted;
}
