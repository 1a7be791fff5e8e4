#include "ci/learn/learn.h"

#include <unistr.h>

#include "base/path.h"
#include "call/call.h"
#include "ci/learn/grants.h"
#include "ci/learn/sources.h"

#define LEAST_MEMORY (128 * MIB)

enum {
    LEAST_SECONDS = 10,
    LEAST_PROCESSES = 128, /* runtimes start more threads on a larger machine */
    ROOM_FOR_MEMORY = 2,
    ROOM_FOR_PROCESSES = 4,
    ROOM_FOR_TIME = 5,
};

/* It may read and run everything, so the broker sees each open. JSON is YAML too. */
static bool make_open_manifest(Manifest *manifest, const LearnOptions *options, Error *error)
{
    json_t *sandbox =
        json_pack("{s[ss] s{ss ss si} so}", "exec", "/", "$SCRATCH", "limits", "memory", "none",
                  "timeout", "none", "processes", 4096, "pass_env", json_names(options->pass_env));
    if (options->allows_effects)
        json_object_set_new(sandbox, "write", json_string("/"));
    SCOPED_JSON json_t *root = json_pack(
        "{s{s[{so ss so}]}}", "reach", "tools", "name", json_name(options->name),
        "permission_level", options->allows_effects ? "write" : "read", "sandbox", sandbox);
    SCOPED_MEMORY char *text = json_line(root);
    return manifest_parse(manifest, "(reach learn)", text, strlen(text), error);
}

static uint64_t with_room(uint64_t used, uint64_t factor, uint64_t least)
{
    while (least < used * factor)
        least *= 2;
    return least;
}

static json_t *limits_for(Arena *arena, const Result *result)
{
    uint64_t memory = with_room(result->ending.peak_memory_bytes, ROOM_FOR_MEMORY, LEAST_MEMORY);
    uint64_t time =
        with_room(result->latency_us / 1000, ROOM_FOR_TIME, LEAST_SECONDS * UINT64_C(1000));
    return json_pack(
        "{ss sI ss}", "memory", amount_format(arena, UNIT_BYTES, memory), "processes",
        (json_int_t)with_room(result->ending.peak_threads, ROOM_FOR_PROCESSES, LEAST_PROCESSES),
        "timeout", amount_format(arena, UNIT_MILLISECONDS, time));
}

static void set_list(json_t *object, const char *key, Strings items)
{
    if (items.count)
        json_object_set_new(object, key, json_names(items));
}

static Strings files_named(Arena *arena, const char *cwd, Strings command)
{
    Strings files = {0};
    for_each(word, command)
        list_add(arena, &files, path_resolve(arena, path_join(arena, cwd, *word)).path);
    return files;
}

/* No tool may change a file that a `command` names, and some words would expand there. */
static bool can_be_declared(const Needs *needs, Strings command, Strings files)
{
    for (size_t i = 0; i < files.count; i++) {
        const char *word = command.items[i];
        if ((rights_at(needs->paths, files.items[i]) & RIGHTS_CHANGE) ||
            u8_check((const uint8_t *)word, strlen(word)) || strstr(word, "\xef\xbf\xbd") ||
            starts_with(word, "~/") || starts_with(word, "$CWD") || starts_with(word, "$SCRATCH"))
            return false;
    }
    return true;
}

static json_t *sandbox_for(Arena *arena, const LearnOptions *options, Needs *needs,
                           DraftGrants grants)
{
    json_t *sandbox = json_object();
    if (needs->runs_from_scratch)
        list_add(arena, &grants.exec, "$SCRATCH");
    set_list(sandbox, "read", grants.read);
    set_list(sandbox, "write", grants.write);
    set_list(sandbox, "exec", grants.exec);
    set_list(sandbox, "deny", grants.deny);
    set_list(sandbox, "network", keys_of(arena, needs->connects));
    set_list(sandbox, "listen", keys_of(arena, needs->listens));
    set_list(sandbox, "pass_env", options->pass_env);
    if (grants.has_private_tmp)
        json_object_set_new(sandbox, "private_tmp", json_true());
    return sandbox;
}

static Strings advice_on(Arena *arena, const Needs *needs, DraftGrants grants, bool has_command)
{
    Strings advice = {0};
    if (!has_command)
        list_add(arena, &advice,
                 "give the command after `--`: it changes a file that it names, or has a word that "
                 "a manifest cannot hold");
    if (json_object_size(needs->connects))
        list_add(arena, &advice,
                 "where it only queries a service, make that a data source with a URL, and it "
                 "needs no side effect");
    if (needs->has_unread_tls)
        list_add(arena, &advice,
                 "some TLS passed unread; if that is HTTPS, make it a data source with https:// "
                 "and, for a private authority, its `ca`");
    if (needs->looks_up_names)
        list_add(arena, &advice,
                 "it looked up names: write each host as NAME:PORT, and remove port 53, which can "
                 "carry data out");
    if (needs->probe)
        list_add(arena, &advice,
                 arena_format(arena,
                              "it read what most programs can do without, such as %s; if it "
                              "fails under this draft, the hints say what to add",
                              json_string_value(needs->probe)));
    for_each(path, grants.write)
        if (is_shared(*path))
            list_add(arena, &advice,
                     arena_format(
                         arena,
                         "other programs keep their files in %s too; give it a folder of its own",
                         *path));
    for_each(path, grants.read)
        if (is_in_credentials(*path))
            list_add(arena, &advice,
                     arena_format(arena,
                                  "%s looks like a credential; `secrets` is safer than a grant",
                                  *path));
    return advice;
}

static void note_ending(Needs *needs, const LearnOptions *options, const Result *result)
{
    bool lacks_effects = false;
    for_each(event, result->events.of[EVENT_VIOLATION])
        lacks_effects |= event->operation == OPERATION_WRITE ||
                         event->operation == OPERATION_CONNECT ||
                         event->operation == OPERATION_LISTEN;
    if (lacks_effects && !options->allows_effects)
        needs_note(needs, "writes and connections were refused, so it may need more than it got to "
                          "try; --allow-effects lets them happen");
    if (result->outcome.reason != REASON_OK && result->outcome.reason != REASON_UNDECLARED_ACCESS)
        needs_note(needs, "%s", result->outcome.message);
    else if (result_tool_status(result))
        needs_note(needs, "the command ended with status %d, so this covers only how far it came",
                   result_tool_status(result));
}

static json_t *draft(Arena *arena, const LearnOptions *options, Needs *needs, const Result *result)
{
    const char *cwd = path_resolve(arena, "/proc/self/cwd").path;
    Strings files = files_named(arena, cwd, options->command);
    note_ending(needs, options, result);
    DraftGrants grants = grants_for(arena, needs, cwd, files);
    bool has_command = can_be_declared(needs, options->command, files);
    DraftSources sources = sources_for(arena, needs, &result->requests);
    Strings names = {0};
    for (size_t i = 0; i < json_array_size(sources.list); i++)
        list_add(arena, &names, json_text_at(json_array_get(sources.list, i), "source"));
    bool writes = grants.write.count || sources.may_be_written || sources.need_admin;
    bool has_effect =
        writes || json_object_size(needs->connects) || json_object_size(needs->listens);
    json_t *sandbox = sandbox_for(arena, options, needs, grants);
    json_object_set_new(sandbox, "limits", limits_for(arena, result));
    json_t *tool =
        json_pack("{ss ss sb so* so* so so}", "name", options->name, "permission_level",
                  sources.need_admin ? "admin"
                  : writes           ? "write"
                                     : "read",
                  "side_effect", has_effect, "source", names.count ? json_names(names) : NULL,
                  "command", has_command ? json_names(options->command) : NULL, "cwd",
                  json_name(cwd), "sandbox", sandbox);
    Strings advice = advice_on(arena, needs, grants, has_command);
    if (sources.has_api)
        list_add(arena, &advice,
                 "put each API's token under its source's `secrets`, so that the tool never holds "
                 "it");
    if (sources.has_search)
        list_add(arena, &advice,
                 "a POST to a search is taken to change nothing; check `read_requests`");
    if (sources.has_database)
        list_add(arena, &advice,
                 "put the account in each source's URL, as USER@HOST, and its password under the "
                 "source's `secrets`, so that the tool never holds it");
    if (sources.may_be_written && !sources.are_written)
        list_add(arena, &advice,
                 "it called a function that is not marked STABLE; if that only reads, this can be "
                 "a read tool with no side effect");
    return json_pack("{so so so so ss}", "tool", tool, "data", sources.list, "notes",
                     json_names(keys_of(arena, needs->notes)), "advice", json_names(advice),
                     "reach_id", result->id.text);
}

json_t *learn(Arena *arena, const LearnOptions *options, Error *error)
{
    SCOPED(manifest_free) Manifest manifest = {0};
    if (!make_open_manifest(&manifest, options, error))
        return NULL;
    SCOPED(needs_free) Needs needs = needs_begin();
    SCOPED(result_free) Result result;
    const Observer observer = {needs_observe, &needs, options->allows_effects};
    call_run(&(CallInput){{options->name, .command = options->command, .is_trial = true},
                          caller_same_user(),
                          {.manifest = &manifest, .enforcer = ENFORCER_LANDLOCK},
                          .observer = &observer},
             &result);
    *error = result.outcome;
    return result.has_executed ? draft(arena, options, &needs, &result) : NULL;
}
