#include "policy/plan/requests.h"

#include <fnmatch.h>

#include "base/path.h"
#include "base/strings.h"
#include "base/url_path.h"
#include "policy/manifest/url.h"

const char *route_target(Arena *arena, const Route *route, const Peer *peer)
{
    const Endpoint *endpoint = &route->endpoint;
    const char *scheme = endpoint->service.scheme == SCHEME_POSTGRES ? "postgres"
                         : endpoint->service.tls                     ? "rediss"
                                                                     : "redis";
    if (peer->protocol != PROTOCOL_UNIX)
        return endpoint->name
                   ? arena_format(arena, "%s://%s:%u", scheme, endpoint->name, peer->port)
                   : arena_format(arena, "%s://%s", scheme, peer_text(arena, peer));
    unsigned port = postgres_socket_port(peer->path);
    return port ? arena_format(arena, "%s://%s:%u", scheme,
                               url_escape(arena, path_parent(arena, peer->path)), port)
                : arena_format(arena, "%s://%s", scheme, url_escape(arena, peer->path));
}

const char *stand_in_for(Arena *arena, const Plan *plan, const char *secret_name)
{
    return arena_format(arena, STAND_IN "%s-%s", secret_name, plan->id);
}

const char *route_owner(Arena *arena, const Route *route)
{
    return route->source ? arena_format(arena, "the data source %s", route->source)
                         : "a data source for this endpoint";
}

static Texts joined(Arena *arena, Texts first, Texts second)
{
    Texts all = {.line = first.line ?: second.line};
    for_each(text, first)
        list_add(arena, &all, *text);
    for_each(text, second)
        list_add(arena, &all, *text);
    return all;
}

static Texts widened(Arena *arena, Texts first, Texts second)
{
    return first.line && second.line ? joined(arena, first, second) : (Texts){0};
}

RequestRules rules_merge(Arena *arena, RequestRules first, const RequestRules *second)
{
    return (RequestRules){
        widened(arena, first.allow_tables, second->allow_tables),
        joined(arena, first.deny_tables, second->deny_tables),
        joined(arena, first.deny_columns, second->deny_columns),
        joined(arena, first.allow_functions, second->allow_functions),
        joined(arena, first.allow_settings, second->allow_settings),
        widened(arena, first.allow_keys, second->allow_keys),
        widened(arena, first.allow_requests, second->allow_requests),
        joined(arena, first.deny_requests, second->deny_requests),
        joined(arena, first.read_requests, second->read_requests),
        joined(arena, first.graphql, second->graphql),
    };
}

/* `pay` may well be hr.pay, but not every table without a schema is one of hr.*. */
static bool may_be_in_schema(const char *entry, size_t name_count)
{
    SCOPED(arena_free) Arena arena = {0};
    Strings entered = entry_names(&arena, entry);
    return entered.count < name_count || !equal(entered.items[1], "*") ||
           wildcard_matches(entered.items[0], "public", CASE_ANY) ||
           wildcard_matches(entered.items[0], "main", CASE_ANY);
}

static const Text *denied_by(Texts entries, Strings names)
{
    for_each(entry, entries)
        if (entry_matches(entry->text, names, CASE_ANY) &&
            (names.items[0] || may_be_in_schema(entry->text, names.count)))
            return entry;
    return NULL;
}

const Text *rules_deny_table(const RequestRules *rules, const char *schema, const char *table)
{
    return denied_by(rules->deny_tables, NAMES(schema, table));
}

const Text *rules_deny_column(const RequestRules *rules, const char *schema, const char *table,
                              const char *column)
{
    return denied_by(rules->deny_columns, NAMES(schema, table, column));
}

const Text *list_names(Texts allowed, const char *schema, const char *name, bool is_in_path)
{
    for_each(entry, allowed)
        if ((entry_length(entry->text) == 1 ? is_in_path : schema != NULL) &&
            entry_matches(entry->text, NAMES(schema, name), CASE_AS_SQL))
            return entry;
    return NULL;
}

const Text *rules_allow_setting(const RequestRules *rules, const char *name)
{
    for_each(entry, rules->allow_settings)
        if (wildcard_matches(entry->text, name, CASE_ANY))
            return entry;
    return NULL;
}

/* A NUL in the key matches only a wildcard. */
bool rules_allow_key(const RequestRules *rules, const char *key, size_t size)
{
    if (!rules->allow_keys.line)
        return true;
    SCOPED_MEMORY char *text = allocate(size + 1);
    for (size_t i = 0; i < size; i++)
        text[i] = (char)(key[i] ?: '\x7f');
    for_each(pattern, rules->allow_keys)
        if (fnmatch(pattern->text, text, 0) == 0)
            return true;
    return false;
}
