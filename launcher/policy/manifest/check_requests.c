/* The checks of what may be said on a connection: a source's lists and secrets, and the tools' own
 * rules for SQL. */
#include <fnmatch.h>

#include "base/fold.h"
#include "base/path.h"
#include "policy/manifest/checks.h"
#include "policy/manifest/headers.h"
#include "policy/manifest/request_patterns.h"

static bool has_scheme(Endpoints endpoints, Scheme scheme)
{
    for_each(endpoint, endpoints)
        if (endpoint->service.scheme == scheme)
            return true;
    return false;
}

static void check_password(Manifest *manifest, const Source *source)
{
    bool is_guarded = false;
    for_each(endpoint, source->endpoints) {
        is_guarded |= service_is_guarded(&endpoint->service);
        if (service_is_database(&endpoint->service) &&
            !source_password(source, endpoint->service.scheme))
            problem_add(&manifest->problems, source->secrets.items[0].line,
                        "nothing says which of these secrets is the password for `%.200s`; name "
                        "that one PGPASSWORD, or for Redis REDISCLI_AUTH",
                        endpoint->text);
    }
    if (!is_guarded && !manifest->problems.list.count) /* or a bad endpoint may be the cause */
        problem_add(&manifest->problems, source->secrets.items[0].line,
                    "the guard logs in with a source's secret, and this source has no postgres://, "
                    "redis:// or https:// endpoint; give it one, or move `secrets` to its tools");
}

static void check_places(Manifest *manifest, const Source *source, const Variable *header)
{
    for_each(secret, source->secrets)
        if (strstr(header->value, arena_format(&manifest->arena, "$%s", secret->name)) ||
            strstr(header->value, arena_format(&manifest->arena, "{{%s}}", secret->name)))
            problem_add(&manifest->problems, header->line,
                        "the header %s would be sent with a $ or braces in it; write {%s} alone",
                        header->name, secret->name);
    const char *at = header->value;
    for (const char *name; (name = header_next_place(&manifest->arena, &at)); at++) {
        bool is_known = false;
        for_each(secret, source->secrets)
            is_known |= equal(secret->name, name);
        if (!is_known)
            problem_add(&manifest->problems, header->line,
                        "the header %s has the place {%.100s}, and this source has no such secret; "
                        "add it under `secrets`",
                        header->name, name);
    }
}

/* The entry's own wildcards stand for themselves here, which a wider one matches. */
static bool is_in_allow_list(const Source *source, const char *entry)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *method = arena_slice(&arena, entry, strcspn(entry, " "));
    const char *path = url_path_normal(&arena, entry_path(entry));
    for_each(allowed, source->rules.allow_requests)
        if ((*entry == '*' || entry_names_method(allowed->text, method)) &&
            (path_pattern_names(entry_path(allowed->text), path) ||
             path_pattern_names(path, url_path_normal(&arena, entry_path(allowed->text)))))
            return true;
    return !source->rules.allow_requests.line;
}

static void check_http(Manifest *manifest, const Source *source)
{
    const RequestRules *rules = &source->rules;
    int line = request_rules_line(rules) ?: rules->read_requests.line ?: rules->graphql.line
               ?: source->headers.count ? source->headers.items[0].line : 0;
    if (line && !has_scheme(source->endpoints, SCHEME_HTTP) && !manifest->problems.list.count)
        problem_add(&manifest->problems, line,
                    "this key is for HTTP, and the source has no http:// or https:// endpoint; "
                    "write its endpoint with that scheme");
    bool verifies = false;
    for_each(endpoint, source->endpoints)
        verifies |= endpoint->service.tls >= TLS_VERIFY_CA && !endpoint->service.ca_file;
    if (source->ca.text && !verifies && !manifest->problems.list.count)
        problem_add(&manifest->problems, source->ca.line,
                    "no endpoint of this source would be verified with `ca`; write one as https:// "
                    "or rediss://, or with sslmode=verify-full");
    for_each(header, source->headers)
        check_places(manifest, source, header);
    for_each(entry, rules->read_requests)
        if (!manifest->problems.list.count && !is_in_allow_list(source, entry->text))
            problem_add(&manifest->warnings, entry->line,
                        "`%.200s` is not in `allow_requests`, so no tool can send it; add it there",
                        entry->text);
}

/* An endpoint without a scheme may be a server of either kind, which the plan then refuses. */
static void check_source(Manifest *manifest, Source *source)
{
    const RequestRules *rules = &source->rules;
    bool may_be_any = has_scheme(source->endpoints, SCHEME_NONE);
    int sql_line = table_rules_line(rules) ?: rules->allow_functions.line ?: rules->allow_settings.line;
    if (sql_line && source->endpoints.count && !source->paths.count && !may_be_any &&
        !has_scheme(source->endpoints, SCHEME_POSTGRES) &&
        !has_scheme(source->endpoints, SCHEME_HTTP))
        problem_add(&manifest->problems, sql_line,
                    "this list is for SQL, and the source is Redis; use `allow_keys`");
    if (rules->allow_keys.line && !may_be_any && !has_scheme(source->endpoints, SCHEME_REDIS))
        problem_add(&manifest->problems, rules->allow_keys.line,
                    "`allow_keys` is for Redis, and this source has no redis:// endpoint; give it "
                    "one, or remove the list");
    check_http(manifest, source);
    for_each(secret, source->secrets)
        secret->is_guards = true;
    if (source->secrets.count)
        check_password(manifest, source);
}

static void adopt_secrets(Manifest *manifest, Tool *tool, const Source *source)
{
    for_each(secret, source->secrets) {
        for_each(other, tool->run.secrets)
            if (!other->is_guards && equal(other->name, secret->name))
                problem_add(&manifest->problems, other->line,
                            "%s is a secret of the data source %s too, and the guard logs in with "
                            "that; remove it here",
                            secret->name, source->name.text);
        list_add(&manifest->arena, &tool->run.secrets, *secret);
    }
}

static void check_sql_arguments(Manifest *manifest, Tool *tool, bool has_table_rules)
{
    Texts *names = &tool->gates.sql_arguments;
    const json_t *schema = tool->input_schema.root;
    for_each(name, *names)
        if (json_object_get(schema, "properties") && !schema_has_property(schema, name->text))
            problem_add(&manifest->problems, name->line,
                        "`input_schema` has no argument `%.200s`, so no SQL would be checked; "
                        "correct the name",
                        name->text);
    if (!has_table_rules || names->line)
        return;
    list_add(&manifest->arena, names, (Text){"sql"});
    Texts command = tool->run.command;
    if (command.count < 3 || !equal(path_name(command.items[0].text), "sqlite3"))
        return;
    const char *last = command.items[command.count - 1].text; /* which its shell runs */
    if (fnmatch("{+([!{}])}", last, FNM_EXTMATCH) == 0 && !equal(last, "{sql}"))
        list_add(&manifest->arena, names,
                 (Text){arena_slice(&manifest->arena, last + 1, strlen(last) - 2)});
}

static void check_tool(Manifest *manifest, Tool *tool)
{
    bool has_table_rules = false;
    for_each(rule, tool->gates.value_rules)
        has_table_rules |= names_alike(rule->noun, "table");
    for_each(name, tool->sources) {
        const Source *source = manifest_source(manifest, name->text);
        if (!source)
            continue;
        has_table_rules |= table_rules_line(&source->rules) != 0;
        adopt_secrets(manifest, tool, source);
    }
    check_sql_arguments(manifest, tool, has_table_rules);
}

void check_requests(Manifest *manifest)
{
    for_each(source, manifest->sources)
        check_source(manifest, source);
    for_each(tool, manifest->tools)
        if (!manifest->problems.overflowed)
            check_tool(manifest, tool);
    for_each(server, manifest->servers)
        check_tool(manifest, &server->lister);
}
