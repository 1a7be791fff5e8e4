#include "ci/diff/tool.h"

#include <sys/capability.h>

#include "base/path.h"
#include "base/strings.h"
#include "base/syscall_names.h"
#include "ci/diff/endpoints.h"
#include "ci/diff/requests.h"
#include "policy/manifest/words.h"

#define SENDS_SECRET "has the guard send %s to"

static void add_paths(const Collector *collector, const char *aspect, Texts paths, Term kind)
{
    for (size_t i = 0; i < paths.count; i++) {
        const Text *path = &paths.items[i];
        Term term = {kind.is_demand, aspect,
                     SHAPE_PATH,     path_for(collector, path->text),
                     path->line,     .is_implied = kind.is_implied};
        while (kind.is_demand && i + 1 < paths.count && *paths.items[i + 1].text == '!')
            list_add(collector->arena, &term.items, (Text){paths.items[++i].text + 1});
        add_term(collector, term);
    }
}

static void grant_endpoints(const Collector *collector, const char *aspect, Endpoints endpoints)
{
    for_each(declared, endpoints) {
        const Endpoint *endpoint = endpoint_to_compare(collector, declared);
        add_term(collector, (Term){false, aspect, SHAPE_ENDPOINT, endpoint->text, endpoint->line,
                                   .detail = endpoint});
    }
}

/* A secret's file is closed to all tools, which matters to those with a grant on it. */
static void demand_secret_files(const Collector *collector)
{
    for_each(owner, collector->manifest->tools)
        for_each(secret, owner->run.secrets) {
            const char *file = secret->file.text ? path_for(collector, secret->file.text) : NULL;
            bool is_granted = false;
            for_each(term, collector->entity->terms)
                is_granted = is_granted || (file && term->shape == SHAPE_PATH && !term->is_demand &&
                                            path_within(file, term->text));
            if (is_granted)
                add_term(collector,
                         (Term){true, "it cannot touch", SHAPE_PATH, file, secret->line});
        }
}

static void list_reach(const Collector *collector, const Tool *tool)
{
    const SandboxSettings *sandbox = &tool->sandbox;
    for_each(name, tool->sources) {
        const Source *source = manifest_source(collector->manifest, name->text);
        add_paths(collector, "may read", source->paths, (Term){0});
        grant_endpoints(collector, "may connect to", source->endpoints);
    }
    add_paths(collector, "may read", sandbox->read, (Term){0});
    add_paths(collector, "may write", sandbox->write, (Term){0});
    add_paths(collector, "may run", sandbox->exec, (Term){0});
    add_paths(collector, "may read", sandbox->write, (Term){.is_implied = true});
    add_paths(collector, "may read", sandbox->exec, (Term){.is_implied = true});
    demand_secret_files(collector);
    add_paths(collector, "it cannot touch", sandbox->deny, (Term){true});
    add_paths(collector, "it cannot change", sandbox->read_only, (Term){true});
    add_paths(collector, "it cannot change", sandbox->deny, (Term){true, .is_implied = true});
    grant_endpoints(collector, "may connect to", sandbox->network);
    grant_endpoints(collector, "may listen on", sandbox->listen);
    if (sandbox->system_programs.value)
        grant(collector, "may run", "the system's programs", sandbox->system_programs.line);
    if (sandbox->private_tmp.value)
        grant(collector, "may write", "a private /tmp", sandbox->private_tmp.line);
}

/* A property turns text in braces into a place. */
static void list_places(const Collector *collector, const Tool *tool)
{
    const char *name;
    json_t *schema;
    json_object_foreach(json_object_get(tool->input_schema.root, "properties"), name, schema)
        for_each(word, tool->run.command)
            if (strstr(word->text, arena_format(collector->arena, "{%s}", name)))
                grant(collector, "fills its command with the argument", name, word->line);
}

static void list_repeats(const Collector *collector, const Tool *tool)
{
    Arena *arena = collector->arena;
    if (tool->repeats.cache.value)
        add_term(collector,
                 (Term){false, "may answer from a cache for", SHAPE_AT_LEAST,
                        amount_format(arena, UNIT_MILLISECONDS, tool->repeats.cache.value),
                        tool->repeats.cache.line, tool->repeats.cache.value});
    for_each(status, tool->repeats.retry.on_exit)
        add_term(collector,
                 (Term){false, arena_format(arena, "has retries on status %d:", status->value),
                        SHAPE_AT_LEAST,
                        amount_format(arena, UNIT_COUNT, tool->repeats.retry.times.value),
                        status->line, tool->repeats.retry.times.value});
    if (!tool->repeats.idempotency_key.count)
        return;
    demand_among(collector, "it runs once for each", tool->repeats.idempotency_key);
    demand_amount(collector, "a key lasts", SHAPE_AT_LEAST, UNIT_MILLISECONDS,
                  tool->repeats.idempotency_ttl);
    for_each(status, tool->repeats.no_effect_on_exit)
        grant(collector, "frees its key on status", arena_format(arena, "%d", status->value),
              status->line);
}

/* A description is what a model obeys, so any change to it counts as a gain. */
static void list_served(const Collector *collector, const Tool *tool)
{
    Arena *arena = collector->arena;
    const Served *served = &tool->served;
    const McpServer *server = manifest_server(collector->manifest, served->server.text);
    for_each(root, server->roots)
        grant(collector, "is told of the root", path_for(collector, root->text), root->line);
    if (server->sampling.value)
        grant(collector, "may ask", "the client's model", server->sampling.line);
    if (server->elicitation.value)
        grant(collector, "may ask", "the client's user", server->elicitation.line);
    if (tool == &server->lister)
        return;
    grant(collector, "calls",
          arena_format(arena, "%s of the server %s", served->name.text, served->server.text),
          served->server.line);
    if (served->digest)
        grant(collector, "has the locked definition", arena_slice(arena, served->digest, 16),
              served->server.line);
    if (served->is_shared)
        grant(collector, "shares its process with", "the server's other tools",
              server->shared.line);
}

static void list_program(const Collector *collector, const Tool *tool)
{
    Arena *arena = collector->arena;
    if (tool_is_served(tool))
        list_served(collector, tool);
    grant(collector, "runs",
          tool->run.command.count ? listed(arena, tool->run.command) : "any command",
          tool->run.command.line);
    if (tool->run.sha256.text)
        demand(collector, "its program is pinned to", tool->run.sha256.text, tool->run.sha256.line);
    grant(collector, "starts in",
          tool->run.cwd.text ? path_for(collector, tool->run.cwd.text) : "the caller's folder",
          tool->run.cwd.line);
    if (!tool_is_served(tool) &&
        (tool->run.stdin_mode.value == STDIN_INHERIT || tool->run.stdin_mode.value == STDIN_UNSET))
        grant(collector, "may read", "the caller's standard input", tool->run.stdin_mode.line);
    if (tool->run.stdin_mode.value == STDIN_ARGS || tool->run.stdin_mode.value == STDIN_UNSET)
        grant(collector, "may read", "its arguments on standard input", tool->run.stdin_mode.line);
    for_each(variable, tool->sandbox.env) { /* a setting may be what keeps it in check */
        grant(collector, "gets", arena_format(arena, "%s=%s", variable->name, variable->value),
              variable->line);
        demand(collector, "it has a fixed", variable->name, variable->line);
    }
    for_each(name, tool->sandbox.pass_env)
        grant(collector, "gets the caller's", name->text, name->line);
}

static const char *secret_text(const Collector *collector, const Secret *secret)
{
    Arena *arena = collector->arena;
    return arena_format(arena, "%s from %s", secret->name,
                        secret->file.text       ? path_for(collector, secret->file.text)
                        : secret->variable.text ? arena_format(arena, "$%s", secret->variable.text)
                                                : listed(arena, secret->command));
}

/* A tool that holds a secret can log in with it too. */
static void list_secrets(const Collector *collector, const Tool *tool)
{
    for_each(secret, tool->run.secrets) {
        const char *text = secret_text(collector, secret);
        add_term(collector, (Term){false, "has the guard log in with", SHAPE_TEXT, text,
                                   secret->line, .is_implied = !secret->is_guards});
        if (!secret->is_guards)
            grant(collector, "gets the secret", text, secret->line);
    }
}

static void grant_at(const Collector *collector, Term term, int line, const char *aspect)
{
    term.line = line;
    term.aspect = aspect;
    add_term(collector, term);
}

/* Whom the guard trusts at one of a source's endpoints, and what it sends there for the tool. */
static void list_credentials(const Collector *collector, const Tool *tool, const Source *source,
                             const Endpoint *endpoint)
{
    Arena *arena = collector->arena;
    Term term = {.shape = SHAPE_ENDPOINT, .text = endpoint->text, .detail = endpoint};
    if (source->ca.text && endpoint->service.tls >= TLS_VERIFY_CA && !endpoint->service.ca_file)
        grant_at(collector, term, source->ca.line,
                 arena_format(arena, "trusts the authority in %s for",
                              path_for(collector, source->ca.text)));
    if (endpoint->service.scheme != SCHEME_HTTP)
        return;
    for_each(header, source->headers)
        grant_at(collector, term, header->line,
                 arena_format(arena, "has the guard send the header \"%s: %s\" to",
                              in_lower_case(arena, header->name), header->value));
    for_each(secret, source->secrets)
        grant_at(collector, term, secret->line,
                 arena_format(arena, SENDS_SECRET, secret_text(collector, secret)));
    term.is_implied = true;
    for_each(secret, tool->run.secrets)
        if (!secret->is_guards)
            grant_at(collector, term, secret->line,
                     arena_format(arena, SENDS_SECRET, secret_text(collector, secret)));
}

static void list_privileges(const Collector *collector, const Tool *tool)
{
    const SandboxSettings *sandbox = &tool->sandbox;
    for (int level = LEVEL_WRITE; level <= tool->level.value; level++)
        grant(collector, "has the level", word_name(LEVEL_WORDS, level), tool->level.line);
    if (tool->side_effect.value)
        grant(collector, "has a side effect", "", tool->side_effect.line ?: tool->level.line);
    if (sandbox->user.text) { /* either of two users may be the stronger */
        grant(collector, "runs as", sandbox->user.text, sandbox->user.line);
        demand(collector, "it does not run as the caller", "", sandbox->user.line);
    }
    for_each(capability, sandbox->capabilities) {
        char *name = allocated(cap_to_name(capability->value));
        grant(collector, "has", arena_copy(collector->arena, name), capability->line);
        cap_free(name);
    }
    for_each(syscall, sandbox->syscalls)
        grant(collector, "may use the syscall",
              syscall_name_of(collector->arena, OWN_ARCHITECTURE, syscall->value), syscall->line);
    for_each(promise, sandbox->allow_missing)
        grant(collector, "may run without the promise", word_name(PROMISE_WORDS, promise->value),
              promise->line);
    if (tool->run.on_violation.value != ON_VIOLATION_WARN)
        demand(collector, "a violation fails the call", "", tool->run.on_violation.line);
    if (tool->run.on_violation.value == ON_VIOLATION_KILL)
        demand(collector, "a violation kills it", "", tool->run.on_violation.line);
}

static void list_limits(const Collector *collector, const Tool *tool)
{
    const Limits limits = tool_limits(tool);
    demand_amount(collector, "its memory is at most", SHAPE_AT_MOST, UNIT_BYTES, limits.memory);
    demand_amount(collector, "its processes are at most", SHAPE_AT_MOST, UNIT_COUNT,
                  limits.processes);
    demand_amount(collector, "its CPUs are at most", SHAPE_AT_MOST, UNIT_MILLICPUS, limits.cpu);
    demand_amount(collector, "its time is at most", SHAPE_AT_MOST, UNIT_MILLISECONDS,
                  limits.timeout);
    demand_amount(collector, "its scratch is at most", SHAPE_AT_MOST, UNIT_BYTES, limits.scratch);
    demand_amount(collector, "a file's size is at most", SHAPE_AT_MOST, UNIT_BYTES,
                  limits.file_size);
}

static void list_value_rule(const Collector *collector, const ValueRule *rule)
{
    Texts values = rule->values;
    for_each(pattern, rule->patterns)
        list_add(collector->arena, &values, (Text){pattern->text, pattern->line});
    values.line = rule->line;
    const char *aspect =
        arena_format(collector->arena, "%s %s", rule->names.items[0],
                     rule->forbids         ? rule->patterns.line ? "cannot match" : "cannot be"
                     : rule->patterns.line ? "must match one of"
                                           : "must be among");
    (rule->forbids ? demand_each : demand_among)(collector, aspect, values);
}

static void demand_schema(const Collector *collector, const char *key, const Schema *schema)
{
    add_term(collector, (Term){true, key, SHAPE_SCHEMA, .line = schema->line,
                               .detail = schema->root ?: json_true()});
}

static bool guards_side_effects(const Manifest *manifest)
{
    for_each(source, manifest->sources)
        if (source->untrusted.value)
            return true;
    for_each(rule, manifest->sequence_rules)
        if (rule->then.value == THEN_APPROVE)
            return true;
    return false;
}

static void list_gates(const Collector *collector, const Tool *tool)
{
    if (tool->gates.require_approval.value || tool->level.value == LEVEL_ADMIN)
        demand(collector, "each call needs approval", "", tool->gates.require_approval.line);
    demand_among(collector, "the environment must be among", tool->gates.environments);
    demand_schema(collector, "input_schema", &tool->input_schema);
    for_each(rule, tool->gates.value_rules)
        list_value_rule(collector, rule);
    demand_rates(collector, "its calls are at most", tool->gates.rates);
    demand_amount(collector, "a call costs", SHAPE_AT_LEAST, UNIT_COST, tool->gates.cost);
    demand_amount(collector, "its risk is", SHAPE_AT_LEAST, UNIT_SCORE, tool->gates.risk);
    demand_amount(collector, "its failures in a row are at most", SHAPE_AT_MOST, UNIT_COUNT,
                  tool->gates.breaker.failures);
    demand_amount(collector, "it cools down for", SHAPE_AT_LEAST, UNIT_MILLISECONDS,
                  tool->gates.breaker.cool_down);
    demand_each(collector, "it locks", tool->gates.locks);
    if (tool->side_effect.value && guards_side_effects(collector->manifest))
        demand(collector, "what a session has read can make it wait for approval", "",
               tool->side_effect.line);
}

static void list_output(const Collector *collector, const Tool *tool)
{
    Arena *arena = collector->arena;
    const Texts *fields = &tool->output.view.fields;
    if (fields->line)
        add_term(collector, (Term){true, "the fields that go back are", SHAPE_FIELDS,
                                   listed(arena, *fields), fields->line, .items = *fields});
    for_each(mask, tool->output.view.masks)
        add_term(collector,
                 (Term){true, "it masks", SHAPE_FIELD,
                        arena_format(arena, "%s: %s", mask->field.text,
                                     word_name(MASK_WORDS, mask->kind.value)),
                        mask->field.line, (uint64_t)mask->kind.value, .detail = mask->field.text});
    demand_schema(collector, "output_schema", &tool->output.output_schema);
    demand_amount(collector, "the bytes that go back are at most", SHAPE_AT_MOST, UNIT_BYTES,
                  tool->output.payload);
    demand_amount(collector, "the rows that go back are at most", SHAPE_AT_MOST, UNIT_COUNT,
                  tool->output.return_limit);
    demand_each(collector, "the scan denies", tool->scan.denied);
    for_each(entry, tool->scan.accepted)
        grant(collector, "passes the scan with",
              arena_format(arena, "%s in %s of %s", entry->call.text, entry->function.text ?: "*",
                           entry->file.text ?: "*"),
              entry->line);
}

void list_tool(const Collector *collector, const Tool *tool)
{
    list_privileges(collector, tool);
    list_program(collector, tool);
    list_secrets(collector, tool);
    list_places(collector, tool);
    list_repeats(collector, tool);
    list_reach(collector, tool);
    list_requests(collector, tool);
    for_each(name, tool->sources) {
        const Source *source = manifest_source(collector->manifest, name->text);
        for_each(endpoint, source->endpoints)
            list_credentials(collector, tool, source, endpoint_to_compare(collector, endpoint));
    }
    list_limits(collector, tool);
    list_gates(collector, tool);
    list_output(collector, tool);
}
