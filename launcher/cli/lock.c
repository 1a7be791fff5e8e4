/* reach lock, reach drift */
#include "ci/lock/changes.h"
#include "ci/lock/file.h"
#include "ci/lock/live.h"
#include "cli/call_options.h"
#include "cli/commands.h"
#include "cli/lock_change.h"

typedef struct {
    Manifest manifest;
    const char *path;
    const char *fault; /* of the lock that was there */
    json_t *locked;
    json_t *live; /* as locked, for a server that has failed or was not asked */
    bool has_failed;
} Comparison;

static void comparison_free(Comparison *comparison)
{
    manifest_free(&comparison->manifest);
    json_decref(comparison->locked);
    json_decref(comparison->live);
}

/* Goes on after a failure, so that one run names every server that needs attention. */
static void ask_servers(Arena *arena, const Host *host, Strings chosen, Comparison *comparison)
{
    const json_t *locked = json_object_get(comparison->locked, "servers");
    json_t *servers = chosen.count ? json_copy((json_t *)locked) : json_object();
    comparison->live = json_copy(comparison->locked);
    json_object_set_new(comparison->live, "servers", servers);
    for_each(server, comparison->manifest.servers) {
        const char *name = server->name.text;
        if (chosen.count && !strings_contain(chosen, name))
            continue;
        Strings notes = {0};
        Error error;
        json_t *tools = live_tools(arena, host, server, &notes, &error);
        for_each(note, notes)
            print_line(stderr, "reach: warning: %s", *note);
        if (!tools)
            print_line(stderr, "reach: cannot list the tools of %s: %s", name, error.message);
        comparison->has_failed |= !tools;
        json_object_set_new(servers, name, tools ?: json_incref(json_object_get(locked, name)));
    }
}

static bool compare(Arena *arena, const Arguments *arguments, Comparison *comparison)
{
    Manifest *manifest = &comparison->manifest;
    Host host = {.manifest = manifest};
    Error error;
    if (!load_or_complain(arguments, manifest))
        return false;
    bool is_ready = options_read_host(arena, arguments, &host, &error);
    for_each(name, arguments->operands)
        is_ready = is_ready && check_declared(manifest, "server", *name, &error);
    comparison->path = lock_file_of(arena, manifest);
    if (is_ready)
        comparison->locked = lock_read(arena, comparison->path, &comparison->fault, &error);
    if (comparison->locked)
        ask_servers(arena, &host, arguments->operands, comparison);
    else
        trouble(&error);
    return comparison->locked;
}

/* Returns how many there are. A server's first tools would fill many screens. */
static size_t print_changes(Arena *arena, const Comparison *comparison, bool as_json)
{
    const json_t *known = json_object_get(comparison->locked, "servers");
    SCOPED_JSON json_t *changes =
        lock_changes(&comparison->manifest, comparison->locked, comparison->live);
    size_t index;
    json_t *change;
    json_array_foreach(changes, index, change) {
        if (as_json)
            print_json(json_incref(change));
        else
            print_lock_change(arena, change, json_object_get(known, json_text_at(change, "name")));
    }
    return json_array_size(changes);
}

/* Returns whether there are any. */
static bool print_refused_tools(const Manifest *manifest, Strings chosen)
{
    bool has_any = false;
    for_each(tool, manifest->tools) {
        const Served *served = &tool->served;
        if (!served->fault || (chosen.count && !strings_contain(chosen, served->server.text)))
            continue;
        has_any = true;
        print_line(stderr, "%s:%d: each call of %s is refused: %s", manifest->path,
                   served->name.line, tool->name.text,
                   served->digest ? served->fault
                                  : "the lock has no such tool of its server; correct its name or "
                                    "`server_tool`, or remove it");
    }
    return has_any;
}

static int run_lock(Arena *arena, const Arguments *arguments)
{
    SCOPED(comparison_free) Comparison comparison = {0};
    SCOPED(manifest_free) Manifest after = {0};
    bool as_json = option_value(arguments, "json");
    Error error;
    if (!compare(arena, arguments, &comparison))
        return STATUS_TROUBLE;
    if (comparison.has_failed) {
        print_line(stderr,
                   "reach: %s is left as it was; `reach lock SERVER` locks one server alone",
                   comparison.path);
        return STATUS_TROUBLE;
    }
    if (!comparison.manifest.servers.count && comparison.fault) {
        print_line(stderr, "reach: %s has no `servers`, so there is nothing to lock",
                   comparison.manifest.path);
        return STATUS_FINE;
    }
    if (arguments->operands.count && comparison.fault && access(comparison.path, F_OK) == 0) {
        print_line(stderr, "reach: %s %s; restore it, or lock every server with `reach lock`",
                   comparison.path, comparison.fault);
        return STATUS_TROUBLE;
    }
    if (!lock_write(comparison.path, comparison.live, &error))
        return trouble(&error);
    size_t count = print_changes(arena, &comparison, as_json);
    if (!as_json && (count || comparison.fault))
        print_line(stdout, "wrote %s, with %zu change%s", comparison.path, count,
                   count == 1 ? "" : "s");
    else if (!as_json)
        print_line(stdout, "%s is up to date", comparison.path);
    if (!load_or_complain(arguments, &after))
        return STATUS_TROUBLE;
    return print_refused_tools(&after, arguments->operands) ? STATUS_FINDINGS : STATUS_FINE;
}

static int run_drift(Arena *arena, const Arguments *arguments)
{
    SCOPED(comparison_free) Comparison comparison = {0};
    bool as_json = option_value(arguments, "json");
    if (!compare(arena, arguments, &comparison))
        return STATUS_TROUBLE;
    if (comparison.fault && comparison.manifest.servers.count)
        print_line(stderr, "reach: %s %s; restore it, or run `reach lock`", comparison.path,
                   comparison.fault);
    size_t count = print_changes(arena, &comparison, as_json);
    if (!as_json && count)
        printf("%zu difference%s from the lock; accept %s with `reach lock`\n", count,
               count == 1 ? "" : "s", count == 1 ? "it" : "them");
    if (comparison.has_failed)
        return STATUS_TROUBLE;
    if (count || print_refused_tools(&comparison.manifest, arguments->operands))
        return STATUS_FINDINGS;
    if (!as_json)
        puts("no difference from the lock");
    return STATUS_FINE;
}

static const Option OPTIONS[] = {
    OPTION_MANIFEST, OPTIONS_HOST, {"json", NULL, "print JSON Lines"}, {0}};

const Command COMMAND_LOCK = {
    "lock",
    {"reach lock [SERVER...]",
     "Records the description and schemas of each server's tools.\nIt starts each server confined, "
     "and prints what has changed. Where one fails, the lock stays as it was.",
     "reach lock", OPTIONS},
    .run = run_lock,
    .optional_operands = ANY_OPERANDS,
};

const Command COMMAND_DRIFT = {
    "drift",
    {"reach drift [SERVER...]",
     "Shows how the servers' tools differ from the lock.\nThe exit status is 1 for any difference.",
     "reach drift", OPTIONS},
    .run = run_drift,
    .optional_operands = ANY_OPERANDS,
};
