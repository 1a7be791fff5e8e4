#include "policy/gates/sql_sources.h"

#include "policy/gates/table_rules.h"
#include "policy/plan/make.h"
#include "policy/plan/requests.h"

static bool has_scheme(Endpoints endpoints, Scheme scheme)
{
    for_each(endpoint, endpoints)
        if (endpoint->service.scheme == scheme)
            return true;
    return false;
}

static bool has_unread_endpoint(const Source *source)
{
    return has_scheme(source->endpoints, SCHEME_NONE) || has_scheme(source->endpoints, SCHEME_HTTP);
}

static SqlServers servers_of(const Source *source)
{
    bool has_lists_for_http = table_rules_line(&source->rules) && !source->paths.count &&
                              has_scheme(source->endpoints, SCHEME_HTTP);
    if (has_scheme(source->endpoints, SCHEME_NONE))
        return SERVERS_UNKNOWN;
    return has_scheme(source->endpoints, SCHEME_POSTGRES) ? SERVERS_POSTGRES
           : has_lists_for_http                           ? SERVERS_UNKNOWN
                                                          : SERVERS_NONE;
}

SqlSources sql_sources_of(Arena *arena, const Manifest *manifest, const Tool *tool)
{
    SqlSources sources = {arena, .servers = has_scheme(tool->sandbox.network, SCHEME_POSTGRES)};
    for_each(rule, tool->gates.value_rules)
        sources.lists_line = is_table_rule(rule) ? rule->line : sources.lists_line;
    for_each(name, tool->sources) {
        const Source *source = manifest_source(manifest, name->text);
        SqlServers servers = servers_of(source);
        int line = table_rules_line(&source->rules);
        list_add(arena, &sources.all, *source);
        sources.rules = rules_merge(arena, sources.rules, &source->rules);
        sources.lists_line = sources.lists_line ?: line;
        sources.servers = servers > sources.servers ? servers : sources.servers;
        if (!sources.unheld_line && (source->paths.count || servers != SERVERS_POSTGRES))
            sources.unheld_line = line;
    }
    return sources;
}

static json_t *entries_json(Texts entries)
{
    json_t *list = json_array();
    for_each(entry, entries)
        json_array_append_new(list, json_pack("{ss si}", "text", entry->text, "line", entry->line));
    return list;
}

/* The guard has no capability, and under a sidecar no user but that of its tools. */
json_t *sql_sources_question(const GateInput *input, const Tool *tool, const SqlSources *sources)
{
    json_t *paths = json_array();
    for (size_t i = 0; i < sources->all.count; i++)
        for_each(text, sources->all.items[i].paths) {
            const char *path = plan_path_of(input->arena, input->manifest, tool, *text);
            if (path)
                json_array_append_new(
                    paths, json_pack("{so sI}", "path", json_name(path), "source", (json_int_t)i));
        }
    const RequestRules *rules = &sources->rules;
    bool is_like_guard = tool->level.value != LEVEL_ADMIN && !tool->sandbox.user.text;
    return json_pack("{so si si si sb so so so}", "paths", paths, "level", tool_request_level(tool),
                     "servers", sources->servers, "lists_line", sources->lists_line, "skips_closed",
                     is_like_guard, "deny_columns", entries_json(rules->deny_columns),
                     "allow_functions", entries_json(rules->allow_functions), "allow_settings",
                     entries_json(rules->allow_settings));
}

static bool is_among(size_t source, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_integer_value(json_array_get(list, i)) == (json_int_t)source)
            return true;
    return false;
}

static void widen(const SqlSources *sources, RequestRules *rules, bool *has_any, size_t source)
{
    const RequestRules *more = &sources->all.items[source].rules;
    rules->allow_tables =
        *has_any ? rules_merge(sources->arena, *rules, more).allow_tables : more->allow_tables;
    *has_any = true;
}

RequestRules rules_in_database(const SqlSources *sources, const json_t *holders)
{
    RequestRules rules = sources->rules;
    bool has_any = false;
    for (size_t i = 0; i < sources->all.count; i++)
        if (is_among(i, holders))
            widen(sources, &rules, &has_any, i);
    return rules;
}

/* A database without a list lifts the others' only where each of those is held in another way. */
RequestRules rules_by_name(const SqlSources *sources, const json_t *with_database)
{
    RequestRules rules = sources->rules;
    bool has_any = false;
    bool are_held = true;
    for (size_t i = 0; i < sources->all.count; i++) {
        const Source *source = &sources->all.items[i];
        bool is_read = is_among(i, with_database) || servers_of(source) == SERVERS_POSTGRES;
        are_held &= !source->rules.allow_tables.line || (is_read && !has_unread_endpoint(source));
    }
    for (size_t i = 0; i < sources->all.count; i++) {
        const Source *source = &sources->all.items[i];
        if (source->rules.allow_tables.line ||
            (are_held && (servers_of(source) || is_among(i, with_database))))
            widen(sources, &rules, &has_any, i);
    }
    return rules;
}
