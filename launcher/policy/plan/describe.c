#include "policy/plan/describe.h"

#include <sys/capability.h>

#include "base/syscall_names.h"
#include "base/text.h"
#include "policy/manifest/url.h"
#include "policy/manifest/words.h"
#include "policy/plan/proxy.h"
#include "policy/plan/syscalls.h"

static const char *const ORIGINS[] = {[ORIGIN_SYSTEM] = "baseline",
                                      [ORIGIN_COMMAND] = "command",
                                      [ORIGIN_PRIVATE] = "private",
                                      [ORIGIN_MANIFEST] = "manifest"};

static json_t *rule_json(Arena *arena, const Plan *plan, int line)
{
    return json_name(line ? arena_format(arena, "%s:%d", plan->declared.manifest, line) : NULL);
}

static json_t *rights_json(unsigned rights)
{
    static const Word KINDS[] = {
        {"read", RIGHTS_READ}, {"write", RIGHTS_CHANGE}, {"exec", RIGHT_EXEC}};
    json_t *names = json_array();
    for (size_t i = 0; i < COUNT(KINDS); i++)
        if (rights & (unsigned)KINDS[i].value)
            json_array_append_new(names, json_string(KINDS[i].word));
    return names;
}

static json_t *grants_json(Arena *arena, const Plan *plan)
{
    json_t *array = json_array();
    for_each(grant, plan->grants) {
        unsigned brokered =
            grant->rights & ~((plan->brokers_every_open ? 0 : grant->kernel_rights) | RIGHT_EXEC);
        if (grant->rights && !grant->is_part)
            json_array_append_new(array,
                                  json_pack("{so so ss so so so}", "path", json_name(grant->path),
                                            "rights", rights_json(grant->rights), "origin",
                                            ORIGINS[grant->origin], "why", json_name(grant->why),
                                            "rule", rule_json(arena, plan, grant->line), "brokered",
                                            rights_json(brokered)));
    }
    return array;
}

static json_t *deny_rules_json(Arena *arena, const Plan *plan)
{
    json_t *array = json_array();
    for_each(deny_rule, plan->deny_rules) {
        Strings exceptions = deny_rule->pattern.exceptions;
        json_array_append_new(
            array, json_pack("{so so* so so so}", "path",
                             json_name(pattern_text(arena, &deny_rule->pattern)), "except",
                             exceptions.count ? json_names(exceptions) : NULL, "withheld",
                             rights_json(deny_rule->rights), "why", json_name(deny_rule->why),
                             "rule", rule_json(arena, plan, deny_rule->line)));
    }
    return array;
}

static json_t *endpoints_json(Arena *arena, const Plan *plan, Endpoints endpoints)
{
    json_t *array = json_array();
    for_each(endpoint, endpoints) {
        const char *pinned = endpoint->protocol == PROTOCOL_UNIX ? endpoint->name
                             : endpoint->name && !address_is_placeholder(&endpoint->address)
                                 ? address_text(arena, &endpoint->address)
                                 : NULL;
        json_array_append_new(array, json_pack("{so so so}", "endpoint", json_name(endpoint->text),
                                               "resolved", json_name(pinned), "rule",
                                               rule_json(arena, plan, endpoint->line)));
    }
    return array;
}

static json_t *limits_json(Arena *arena, const Plan *plan)
{
    const Limits *limits = &plan->limits;
    return json_pack("{ss ss ss ss ss ss}", "memory",
                     amount_format(arena, UNIT_BYTES, limits->memory.value), "processes",
                     amount_format(arena, UNIT_COUNT, limits->processes.value), "cpu",
                     amount_format(arena, UNIT_MILLICPUS, limits->cpu.value), "timeout",
                     amount_format(arena, UNIT_MILLISECONDS, limits->timeout.value), "scratch",
                     amount_format(arena, UNIT_BYTES, limits->scratch.value), "file_size",
                     amount_format(arena, UNIT_BYTES, limits->file_size.value));
}

static void add_privileges(Arena *arena, const Tool *tool, json_t *object)
{
    const SandboxSettings *sandbox = &tool->sandbox;
    json_t *capabilities = json_array();
    json_t *syscalls = json_array();
    json_t *groups = json_array();
    for_each(capability, sandbox->capabilities) {
        char *name = cap_to_name(capability->value);
        json_array_append_new(capabilities, json_string(name));
        cap_free(name);
    }
    for_each(syscall, sandbox->syscalls)
        json_array_append_new(
            syscalls, json_string(syscall_name_of(arena, OWN_ARCHITECTURE, syscall->value)));
    for (size_t i = 0; i < SYSCALL_GROUP_COUNT; i++)
        if (tool->level.value >= (int)SYSCALL_GROUPS[i].level)
            json_array_append_new(groups, json_string(SYSCALL_GROUPS[i].purpose));
    json_object_update_new(object, json_pack("{so so so so}", "user", json_name(sandbox->user.text),
                                             "capabilities", capabilities, "syscall_groups", groups,
                                             "syscalls", syscalls));
}

/* Names alone: a value that is passed on may be a secret. */
static json_t *variables_json(Arena *arena, const Plan *plan)
{
    json_t *names = json_array();
    for_each(entry, plan->environment)
        json_array_append_new(names, json_name(arena_slice(arena, *entry, strcspn(*entry, "="))));
    return names;
}

static json_t *texts_json(Arena *arena, Texts texts)
{
    return texts.line ? json_names(texts_strings(arena, texts)) : NULL;
}

static const char *declared_amount(Arena *arena, Unit unit, Amount amount)
{
    return amount.line ? amount_format(arena, unit, amount.value) : NULL;
}

/* Each key stands only where the manifest has its rule. */
static void add_data_rules(Arena *arena, const Tool *tool, json_t *object)
{
    Strings masks = {0};
    Strings secrets = {0};
    for_each(mask, tool->output.view.masks)
        list_add(arena, &masks,
                 arena_format(arena, "%s: %s", mask->field.text,
                              word_name(MASK_WORDS, mask->kind.value)));
    for_each(secret, tool->run.secrets)
        if (!secret->is_guards)
            list_add(arena, &secrets, secret->name);
    json_object_update_new(
        object, json_pack("{so* so* ss* ss* ss* ss* so* so*}", "fields_whitelist",
                          texts_json(arena, tool->output.view.fields), "mask",
                          masks.count ? json_names(masks) : NULL, "max_response_payload",
                          declared_amount(arena, UNIT_BYTES, tool->output.payload), "return_limit",
                          declared_amount(arena, UNIT_COUNT, tool->output.return_limit), "cache",
                          declared_amount(arena, UNIT_MILLISECONDS, tool->repeats.cache), "retries",
                          declared_amount(arena, UNIT_COUNT, tool->repeats.retry.times),
                          "idempotency_key", texts_json(arena, tool->repeats.idempotency_key),
                          "secrets", secrets.count ? json_names(secrets) : NULL));
}

static json_t *lists_json(Arena *arena, const RequestRules *rules)
{
    return json_pack("{so* so* so* so* so* so*}", "allow_tables",
                     texts_json(arena, rules->allow_tables), "deny_tables",
                     texts_json(arena, rules->deny_tables), "deny_columns",
                     texts_json(arena, rules->deny_columns), "allow_functions",
                     texts_json(arena, rules->allow_functions), "allow_settings",
                     texts_json(arena, rules->allow_settings), "allow_keys",
                     texts_json(arena, rules->allow_keys));
}

/* Of the headers and the secrets, only the names. */
static json_t *http_json(Arena *arena, const Manifest *manifest, const Route *route)
{
    const RequestRules *rules = &route->rules;
    const Source *source = route->source ? manifest_source(manifest, route->source) : NULL;
    Strings headers = {0};
    Strings secrets = {0};
    for_each(header, route->headers)
        list_add(arena, &headers, header->name);
    for (size_t i = 0; source && i < source->secrets.count; i++)
        list_add(arena, &secrets, source->secrets.items[i].name);
    return json_pack(
        "{so* so* so* so* so* so*}", "allow_requests", texts_json(arena, rules->allow_requests),
        "deny_requests", texts_json(arena, rules->deny_requests), "read_requests",
        texts_json(arena, rules->read_requests), "graphql", texts_json(arena, rules->graphql),
        "headers", headers.count ? json_names(headers) : NULL, "secrets",
        secrets.count ? json_names(secrets) : NULL);
}

static json_t *database_json(Arena *arena, const Route *route)
{
    const Service *service = &route->endpoint.service;
    json_t *guard = json_pack(
        "{so* so* ss* so* ss*}", "user", service->user ? json_name(service->user) : NULL,
        "database", service->database ? json_name(service->database) : NULL, "sslmode",
        service->tls ? word_name(TLS_WORDS, (int)service->tls) : NULL, "sslrootcert",
        service->ca_file ? json_name(service->ca_file) : NULL, "logs_in_with", route->secret);
    json_object_update_new(guard, lists_json(arena, &route->rules));
    return guard;
}

static json_t *route_json(Arena *arena, const Plan *plan, const Manifest *manifest,
                          const Route *route)
{
    const Service *service = &route->endpoint.service;
    const char *protocol = service->scheme == SCHEME_POSTGRES ? "postgres"
                           : service->scheme == SCHEME_REDIS  ? "redis"
                           : service->tls                     ? "https"
                                                              : "http";
    json_t *guard =
        json_pack("{ss ss ss* so*}", "protocol", protocol, "level",
                  word_name(LEVEL_WORDS, (int)plan->request_level), "source", route->source, "ca",
                  route->ca_file && route->trusts_system ? json_name(route->ca_file) : NULL);
    json_object_update_new(guard, service_is_database(service) ? database_json(arena, route)
                                                               : http_json(arena, manifest, route));
    return guard;
}

/* How the guard gets to the server. Each key stands only where it holds. */
static json_t *way_json(Arena *arena, const Plan *plan, const Endpoint *endpoint)
{
    bool has_name_checked = false;
    for_each(route, plan->routes)
        has_name_checked |= !route->endpoint.service.scheme &&
                            route->endpoint.line == endpoint->line &&
                            equal(route->endpoint.text, endpoint->text);
    Site site = {endpoint->protocol, endpoint->name ?: address_text(arena, &endpoint->address),
                 endpoint->first_port};
    bool has_proxy = (endpoint->service.tls || has_name_checked) && endpoint_is_dialled(endpoint) &&
                     proxy_serves(&plan->proxy, &site);
    return json_pack("{so* so* ss*}", "wildcard",
                     endpoint_is_wildcard(endpoint) ? json_true() : NULL, "checks_server_name",
                     has_name_checked ? json_true() : NULL, "proxy",
                     has_proxy ? host_with_port(arena, plan->proxy.host, plan->proxy.port) : NULL);
}

/* The routes that have a scheme come first, in the order of their endpoints. */
static void add_guards(Arena *arena, const Plan *plan, const Manifest *manifest, json_t *network)
{
    const Route *route = plan->routes.items;
    for (size_t i = 0; i < plan->connects.count; i++) {
        const Endpoint *endpoint = &plan->connects.items[i];
        json_t *entry = json_array_get(network, i);
        json_object_set_new(entry, "guard",
                            service_is_guarded(&endpoint->service)
                                ? route_json(arena, plan, manifest, route++)
                                : json_null());
        json_object_update_new(entry, way_json(arena, plan, endpoint));
    }
}

/* Whether the source has data whose SQL no guard reads. */
static bool has_unguarded_part(const Source *source)
{
    for_each(endpoint, source->endpoints)
        if (!service_is_database(&endpoint->service))
            return true;
    return source->paths.count || !source->endpoints.count;
}

static void add_request_rules(Arena *arena, const Manifest *manifest, const Tool *tool,
                              json_t *object)
{
    SCOPED_JSON json_t *lists = json_object();
    for_each(name, tool->sources) {
        const Source *source = manifest_source(manifest, name->text);
        if (table_rules_line(&source->rules) && has_unguarded_part(source))
            json_object_set_new(lists, name->text, lists_json(arena, &source->rules));
    }
    Texts arguments = tool->gates.sql_arguments;
    json_object_update_new(
        object,
        json_pack("{ss* so* sO*}", "max_rows_changed",
                  declared_amount(arena, UNIT_COUNT, tool->run.max_rows_changed), "sql_arguments",
                  arguments.count ? json_names(texts_strings(arena, arguments)) : NULL,
                  "argument_lists", json_object_size(lists) ? lists : NULL));
}

json_t *plan_json(const Plan *plan, const Manifest *manifest, const Tool *tool)
{
    SCOPED(arena_free) Arena memory = {0};
    Arena *arena = &memory;
    json_t *watches = json_array();
    for_each(watch, plan->watches)
        json_array_append_new(watches, json_name(pattern_text(arena, watch)));
    json_t *object =
        json_pack("{so so so ss sb ss so so so so so so so so so so so}", "tool",
                  json_name(tool->name.text), "description", json_name(tool->description.text),
                  "rule", rule_json(arena, plan, tool->line), "permission_level",
                  word_name(LEVEL_WORDS, tool->level.value), "side_effect", tool->side_effect.value,
                  "on_violation", word_name(ON_VIOLATION_WORDS, tool->run.on_violation.value),
                  "command", json_names(plan->argv), "sha256", json_name(tool->run.sha256.text),
                  "cwd", json_name(plan->cwd), "scratch", json_name(plan->scratch), "environment",
                  variables_json(arena, plan), "limits", limits_json(arena, plan), "grants",
                  grants_json(arena, plan), "fences", deny_rules_json(arena, plan), "watch",
                  watches, "network", endpoints_json(arena, plan, plan->connects), "listen",
                  endpoints_json(arena, plan, plan->listens));
    if (!manifest->refused_reads.value)
        json_object_set_new(object, "refused_reads",
                            json_string(plan->reads_unseen ? "unrecorded" : "recorded"));
    add_privileges(arena, tool, object);
    add_data_rules(arena, tool, object);
    add_guards(arena, plan, manifest, json_object_get(object, "network"));
    add_request_rules(arena, manifest, tool, object);
    return object;
}
