/* The endpoints that go through the guard, and the refusal of those that should and cannot. */
#include "base/clock.h"
#include "base/fold.h"
#include "policy/plan/planner.h"
#include "policy/plan/requests.h"

#define SYSTEM_BUNDLE "/etc/ssl/certs/ca-certificates.crt"
#define LARGEST_BUNDLE (4 * MIB)

static const char *bundle_path(const Planner *planner, const Endpoint *endpoint)
{
    return resolve_text(planner,
                        (Text){endpoint->service.ca_file ?: SYSTEM_BUNDLE, endpoint->line});
}

static bool read_bundle(Planner *planner, Route *route, Error *error)
{
    const char *path = bundle_path(planner, &route->endpoint) ?: route->endpoint.service.ca_file ?: SYSTEM_BUNDLE;
    struct stat status;
    errno = EINVAL;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
        !read_file(planner->arena, path, LARGEST_BUNDLE, &route->trusted))
        return fail_at(error, REASON_MANIFEST_INVALID, route->endpoint.line,
                       "cannot read the certificates in %s: %m; name a file of at most 4M as the "
                       "endpoint's `sslrootcert`",
                       path);
    /* The tool gets to read it. */
    return (strstr(route->trusted.data, "-----BEGIN CERTIFICATE-----") &&
            !strstr(route->trusted.data, "PRIVATE KEY-----")) ||
           fail_at(error, REASON_MANIFEST_INVALID, route->endpoint.line,
                   "%s has to hold certificates in PEM, and no private key; correct the endpoint's "
                   "`sslrootcert`",
                   path);
}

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
        RequestRules rules = source ? source->rules : (RequestRules){.allow_tables = {0}};
        Route route = {plan->connects.items[i], source ? source->name.text : NULL,
                       with_tools_denials(planner, rules)};
        const Service *service = &route.endpoint.service;
        if (!service_is_guarded(service))
            continue;
        const Secret *password = source ? source_password(source, service->scheme) : NULL;
        route.secret = password ? password->name : NULL;
        if (service->tls >= TLS_VERIFY_CA && !read_bundle(planner, &route, error))
            return false;
        list_add(planner->arena, &plan->routes, route);
    }
    return true;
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
        has_database |= service_is_guarded(&other->service);
    if (endpoint->service.scheme == SCHEME_HTTP && has_database)
        return 0;
    return source->rules.allow_keys.line ?: is_in_arguments ? 0 : table_rules_line(&source->rules);
}

static bool check_unread(Planner *planner, const Source *source, const Endpoint *endpoint,
                         Error *error)
{
    Arena *arena = planner->arena;
    const char *name = planner->tool->name.text;
    int list_line = unheld_list(planner, source, endpoint);
    if (list_line)
        return lacks(planner, list_line,
                     arena_format(arena,
                                  "Reach cannot read what is sent to %s, and so cannot apply the "
                                  "lists of the data source %s. Write that endpoint as postgres:// "
                                  "or redis:// if it is one. If all of the SQL of %s comes in its "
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
            set_variable(planner, secret->name,
                         arena_format(planner->arena, "reach-stand-in-%s", plan->id));
        for_each(endpoint, source->endpoints)
            if (!service_is_guarded(&endpoint->service) &&
                !check_unread(planner, source, endpoint, error))
                return false;
    }
    for_each(route, plan->routes) {
        const char *path = route->trusted.size ? bundle_path(planner, &route->endpoint) : NULL;
        if (!path || !route->endpoint.service.ca_file)
            continue;
        Resolved file = plan_resolve(planner, path);
        add_grant(planner, &file,
                  (Grant){NULL, RIGHT_READ, ORIGIN_MANIFEST, "an endpoint's sslrootcert",
                          route->endpoint.line});
    }
    return !plan->max_rows_changed.value || has_postgres(planner) ||
           lacks(planner, plan->max_rows_changed.line,
                 "`max_rows_changed` is counted on a postgres:// endpoint, and the tool has none. "
                 "Give it one, or remove that key",
                 error);
}

static bool is_pinned(const Plan *plan, const char *path)
{
    for_each(file, plan->pinned_files)
        if (equal(file->path, path))
            return true;
    return false;
}

/* A client that verifies the server meets the guard instead. So the guard's certificate goes where
 * the client would find the server's: in the same file, and in the places that libpq and Node try.
 */
void plan_authority(Planner *planner)
{
    Plan *plan = planner->plan;
    if (!plan_needs_authority(plan))
        return;
    for_each(route, plan->routes) {
        const char *path = route->trusted.size ? bundle_path(planner, &route->endpoint) : NULL;
        if (path && !is_pinned(plan, path))
            list_add(planner->arena, &plan->pinned_files,
                     (PinnedFile){path, route->trusted, true, .takes_authority = true});
    }
    const char *own = path_join(planner->arena, plan->scratch, ".postgresql/root.crt");
    list_add(planner->arena, &plan->home_files,
             (PinnedFile){own, {arena_copy(planner->arena, "")}, .takes_authority = true});
    if (!plan_variable(plan, "NODE_EXTRA_CA_CERTS"))
        set_variable(planner, "NODE_EXTRA_CA_CERTS", own);
}
