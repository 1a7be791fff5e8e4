/* The endpoints that go through the guard, and the refusal of those that should and cannot. */
#include "base/fold.h"
#include "policy/manifest/remote.h"
#include "policy/plan/planner.h"
#include "policy/plan/requests.h"
#include "policy/plan/sites.h"

static bool has_sql_argument(const Planner *planner)
{
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)planner->input->arguments, name, value)
        if (texts_contain_alike(planner->tool->gates.sql_arguments, name))
            return true;
    return false;
}

/* Only the guard can tell whether a view in such SQL leads to a table that the tool denies. */
static RequestRules with_tools_denials(const Planner *planner, RequestRules rules)
{
    for_each(rule, planner->tool->gates.value_rules) {
        if (!rule->forbids || !names_alike(rule->noun, "table") || !has_sql_argument(planner))
            continue;
        Texts denied = rule->values;
        denied.line = rule->line;
        rules.deny_tables =
            rules_merge(planner->arena, rules, &(RequestRules){.deny_tables = denied}).deny_tables;
    }
    return rules;
}

bool add_routes(Planner *planner, const Source *source, size_t first, Error *error)
{
    Plan *plan = planner->plan;
    for (size_t i = first; i < plan->connects.count; i++) {
        RequestRules rules =
            source ? rules_for_tool(planner->arena, planner->manifest, planner->tool, source)
                   : (RequestRules){.allow_tables = {0}};
        Route route = {plan->connects.items[i], source ? source->name.text : NULL,
                       with_tools_denials(planner, rules)};
        const Service *service = &route.endpoint.service;
        if (!service_is_guarded(service))
            continue;
        const Secret *password = source && service_is_database(service)
                                     ? source_password(source, service->scheme)
                                     : NULL;
        route.secret = password ? password->name : NULL;
        if (source && service->scheme == SCHEME_HTTP)
            route.headers = source->headers;
        if (service->tls >= TLS_VERIFY_CA && !add_trust(planner, source, &route, error))
            return false;
        list_add(planner->arena, &plan->routes, route);
    }
    return true;
}

/* Where the address itself is declared, the tool may name any server there. */
static bool is_open_to_any_name(const Plan *plan, const Endpoint *named)
{
    for_each(other, plan->connects)
        if (!other->name && !other->service.scheme && other->protocol == PROTOCOL_TCP &&
            other->first_port <= named->first_port && other->last_port >= named->last_port &&
            address_in_range(&named->address, &other->address, other->prefix))
            return !address_is_placeholder(&named->address);
    return false;
}

static bool is_under_network(const Tool *tool, const Endpoint *endpoint)
{
    for_each(entry, tool->sandbox.network)
        if (entry->text == endpoint->text)
            return true;
    return false;
}

/* A source's bare name needs a route only to get past the guard, where that has the address. */
void add_name_routes(Planner *planner)
{
    Plan *plan = planner->plan;
    for_each(endpoint, plan->connects) {
        Peer peer = {PROTOCOL_TCP, endpoint->address, endpoint->first_port};
        if (endpoint->protocol == PROTOCOL_TCP && endpoint->name && !endpoint->service.scheme &&
            (plan_guards(plan, &peer) ||
             (is_under_network(planner->tool, endpoint) && !is_open_to_any_name(plan, endpoint))))
            list_add(planner->arena, &plan->routes, (Route){*endpoint});
    }
}

/* A plan that is only shown or checked still says all else. */
static bool lacks(Planner *planner, int line, const char *why, Error *error)
{
    add_warning(planner, line, "each call of %s is refused: %s", planner->tool->name.text, why);
    return !planner->input->arguments ||
           fail_at(error, REASON_PROTECTION_UNAVAILABLE, line, "cannot hold requests: %s", why);
}

/* The lists for SQL can also hold for the arguments, where the tool says that its SQL is there. */
static int unheld_list(const Planner *planner, const Source *source, const Endpoint *endpoint)
{
    bool is_in_arguments = planner->tool->gates.sql_arguments.line;
    bool has_database = source->paths.count;
    for_each(other, source->endpoints)
        has_database |= service_is_database(&other->service);
    if (endpoint->service.scheme == SCHEME_HTTP && has_database)
        return 0;
    if (!endpoint->service.scheme && request_rules_line(&source->rules))
        return request_rules_line(&source->rules);
    return source->rules.allow_keys.line ?: is_in_arguments ? 0 : table_rules_line(&source->rules);
}

static bool check_unread(Planner *planner, const Source *source, const Endpoint *endpoint,
                         Error *error)
{
    Arena *arena = planner->arena;
    const char *name = planner->tool->name.text;
    int list_line = unheld_list(planner, source, endpoint);
    if (list_line)
        return lacks(
            planner, list_line,
            arena_format(arena,
                         "Reach cannot read what is sent to %s, and so cannot apply the "
                         "lists of the data source %s. Write that endpoint as postgres://, "
                         "redis:// or https:// if it is one. If all of the SQL of %s comes in its "
                         "arguments, name them in `sql_arguments`",
                         endpoint->text, source->name.text, name),
            error);
    if (endpoint->service.scheme || planner->tool->side_effect.value ||
        (planner->plan->waived & 1U << PROMISE_REQUESTS))
        return true;
    return lacks(planner, endpoint->line,
                 arena_format(arena,
                              "%s has no side effect, and Reach cannot read what it sends to %s. "
                              "Write that endpoint with its scheme: postgres://, redis://, http:// "
                              "or https://. Or, to let the bytes pass unread, add `allow_missing: "
                              "[requests]` to the tool's sandbox",
                              name, endpoint->text),
                 error);
}

static bool has_postgres(const Planner *planner)
{
    Endpoints endpoints = {0};
    for_each(name, planner->tool->sources)
        for_each(endpoint, manifest_source(planner->manifest, name->text)->endpoints)
            list_add(planner->arena, &endpoints, *endpoint);
    for_each(endpoint, planner->tool->sandbox.network)
        list_add(planner->arena, &endpoints, *endpoint);
    for_each(endpoint, endpoints)
        if (endpoint->service.scheme == SCHEME_POSTGRES)
            return true;
    return false;
}

bool plan_requests(Planner *planner, Error *error)
{
    Plan *plan = planner->plan;
    plan->request_level = plan->opens_network ? LEVEL_ADMIN : tool_request_level(planner->tool);
    plan->max_rows_changed = planner->tool->run.max_rows_changed;
    for_each(name, planner->tool->sources) {
        const Source *source = manifest_source(planner->manifest, name->text);
        if (withheld_source(planner->input->withheld, name->text))
            continue;
        for_each(secret, source->secrets)
            set_variable(planner, secret->name, stand_in_for(planner->arena, plan, secret->name));
        for_each(endpoint, source->endpoints)
            if (!service_is_database(&endpoint->service) &&
                !check_unread(planner, source, endpoint, error))
                return false;
    }
    return !plan->max_rows_changed.value || has_postgres(planner) ||
           lacks(planner, plan->max_rows_changed.line,
                 "`max_rows_changed` is counted on a postgres:// endpoint, and the tool has none. "
                 "Give it one, or remove that key",
                 error);
}
