#include "ci/import/import.h"

#include "base/path.h"
#include "base/replace.h"
#include "base/scrub.h"
#include "ci/import/secrets.h"
#include "ci/import/server.h"
#include "ci/import/yaml_text.h"
#include "ci/lock/file.h"
#include "ci/lock/live.h"
#include "policy/manifest/manifest.h"
#include "policy/manifest/values.h"
#include "policy/yaml/tree.h"

#define DUMMY "unset-during-the-import"

/* For the trial each secret comes from a variable, since nothing may be written yet. */
static void lend_secrets(const Draft *draft, json_t *holder, Strings *lent)
{
    Arena *arena = draft->arena;
    const char *name;
    json_t *secret;
    json_object_foreach(json_object_get(holder, "secrets"), name, secret) {
        const char *kept = json_string_at(draft->kept, json_text_at(secret, "file"));
        const char *value =
            kept ? name_from_json(arena, kept) : getenv(json_text_at(secret, "env"));
        const char *variable = arena_format(arena, "REACH_IMPORTED_%zu", lent->count);
        setenv(variable, value && *value ? value : DUMMY, true);
        list_add(arena, lent, variable);
        json_object_clear(secret);
        json_object_set_new(secret, "env", json_string(variable));
    }
}

/* The trial's manifest is all on one line, and in no file. */
static const char *without_line(const Import *import, const char *text)
{
    const char *place = arena_format(import->arena, ": see %s:1", import->path);
    for (const char *at; (at = strstr(text, place));)
        text = arena_format(import->arena, "%.*s%s", (int)(at - text), text, at + strlen(place));
    return text;
}

static void explain_notes(const Import *import, Draft *draft)
{
    const char *settings = arena_format(import->arena, "refused %s/.env:", draft->cwd);
    for_each(note, draft->notes)
        *note =
            strstr(*note, settings)
                ? "it looks for settings in the .env of its working folder, and each refusal is "
                  "recorded; give it another `cwd`, or import it with --read .env if that is its "
                  "own"
                : without_line(import, *note);
}

/* The rest of the manifest comes along, so that its secrets are closed to the new server too. */
static bool try_server(const Import *import, Draft *draft, Error *error)
{
    SCOPED(manifest_free) Manifest trial = {0};
    SCOPED_JSON json_t *whole =
        import->manifest.tree ? tree_to_json(import->manifest.tree) : json_object();
    SCOPED_JSON json_t *entries = json_pack("{so s[o]}", "data", json_deep_copy(draft->sources),
                                            "servers", json_deep_copy(draft->server));
    Strings lent = {0};
    const char *key;
    size_t index;
    json_t *list;
    json_t *holder;
    json_object_foreach(entries, key, list)
        json_array_foreach(list, index, holder)
            lend_secrets(draft, holder, &lent);
    manifest_json_add(whole, entries);
    SCOPED_MEMORY char *text = json_line(whole);
    Host host = import->host;
    host.manifest = &trial;
    if (manifest_parse(&trial, import->path, text, strlen(text), error))
        draft->tools = live_tools(draft->arena, &host, manifest_server(&trial, draft->name),
                                  &draft->notes, error);
    else if (trial.problems.list.count)
        error_set(error, error->reason, 0, "%s", trial.problems.list.items[0].message);
    explain_notes(import, draft);
    for_each(variable, lent)
        unsetenv(*variable);
    return draft->tools && (json_object_size(draft->tools) ||
                            fail(error, REASON_USAGE, "it has no tools; leave it in the client"));
}

static const char *why_not_wanted(const Import *import, const char *name, const json_t *entry)
{
    if (json_flag_at(entry, "disabled") || json_is_false(json_object_get(entry, "enabled")))
        return "it is disabled";
    if (equal(path_name(json_text_at(entry, "command")), "reach"))
        return "it is Reach itself";
    return manifest_server(&import->manifest, name) ? "the manifest has a server of that name"
                                                    : NULL;
}

static void leave_out(Import *import, Draft *draft, const char *why, bool has_failed)
{
    Scrubber secrets = {0};
    const char *file;
    json_t *value;
    json_object_foreach(draft->kept, file, value)
        scrubber_add(&secrets, import->arena, json_string_value(value));
    why = arena_copy(import->arena, scrub_text(&secrets, import->arena, without_line(import, why)));
    list_add(import->arena, &import->left_out, (LeftOut){draft->client_name, why, has_failed});
    draft_free(draft);
}

static const char *manifest_folder(const Import *import)
{
    return path_real(import->arena,
                     path_parent(import->arena, path_absolute(import->arena, import->path)));
}

void import_draft(Import *import, Strings chosen)
{
    Arena *arena = import->arena;
    SCOPED_JSON json_t *server_names = json_object();
    SCOPED_JSON json_t *source_names = json_object();
    for_each(source, import->manifest.sources)
        free_name(arena, source_names, source->name.text);
    import->entries = json_pack("{s[] s[]}", "data", "servers");
    const char *given;
    json_t *entry;
    json_object_foreach(import->client.servers, given, entry) {
        const char *name =
            free_name(arena, server_names, check_name(given) ? plain_name(arena, given) : given);
        if (chosen.count && !strings_contain(chosen, given))
            continue;
        Draft draft = {arena,
                       &import->client,
                       manifest_folder(import),
                       given,
                       name,
                       import->client.workspace,
                       json_pack("{ss}", "name", name),
                       json_array(),
                       source_names,
                       json_object(),
                       json_object()};
        draft.entry = entry;
        const char *why = why_not_wanted(import, name, entry);
        draft.extra = import->extra;
        Error error;
        if (why || !draft_server(&draft, entry, &error) || !try_server(import, &draft, &error)) {
            leave_out(import, &draft, why ?: error.message, !why);
            continue;
        }
        json_array_extend(json_object_get(import->entries, "data"), draft.sources);
        json_array_append(json_object_get(import->entries, "servers"), draft.server);
        list_add(arena, &import->drafts, draft);
    }
    json_object_set_new(import->entries, "tools", draft_tools(import->drafts, &import->manifest));
}

static bool prepare(const Draft *draft, json_t *lock, Error *error)
{
    json_object_set(json_object_get(lock, "servers"), draft->name, draft->tools);
    if (draft->own_folder && !make_folders(draft->own_folder, S_IRWXU))
        return fail(error, REASON_USAGE, "cannot make %s: %m; run this as the manifest's owner",
                    draft->own_folder);
    return secrets_save(draft, error);
}

bool import_write(const Import *import, Error *error)
{
    Arena *arena = import->arena;
    const Manifest *old = &import->manifest;
    SCOPED(buffer_free) Buffer text = {0};
    SCOPED(manifest_free) Manifest new = {0};
    buffer_add(&text, old->text.data ?: "", old->text.size);
    if (!manifest_text_add(&text, import->entries, error) ||
        !manifest_parse(&new, import->path, text.data, text.size, error))
        return false;
    if (old->file && !manifest_is_current(old))
        return fail(error, REASON_USAGE, "%s or its lock has changed meanwhile; import again",
                    import->path);
    const char *path = lock_file_of(arena, &new);
    const char *fault;
    SCOPED_JSON json_t *lock = lock_read(arena, path, &fault, error);
    if (lock && fault && old->servers.count)
        return fail(error, REASON_USAGE, "%s %s; run `reach lock` first", path, fault);
    for_each(draft, import->drafts)
        if (!lock || !prepare(draft, lock, error))
            return false;
    return lock_write(path, lock, error) &&
           (replace_file(import->path, text.data, text.size, DEFFILEMODE) ||
            fail(error, REASON_USAGE, "cannot write %s: %m; run this as its owner", import->path));
}

json_t *import_client_entry(const Import *import)
{
    Arena *arena = import->arena;
    const char *state = getenv("REACH_STATE_DIR");
    SCOPED_JSON json_t *variables = json_object();
    if (state && *state) /* or `reach approvals` here would not see the client's calls */
        json_object_set_new(variables, "REACH_STATE_DIR", json_name(path_absolute(arena, state)));
    for_each(draft, import->drafts)
        json_object_update(variables, draft->passed);
    const char *manifest = path_join(arena, manifest_folder(import), path_name(import->path));
    return json_pack("{s{s{ss* so s[s s o] sO*}}}", import->client.key, "reach", "type",
                     equal(import->client.key, "servers") ? "stdio" : NULL, "command",
                     json_name(path_real(arena, "/proc/self/exe")), "args", "mcp", "--manifest",
                     json_name(manifest), "env", json_object_size(variables) ? variables : NULL);
}

void import_free(Import *import)
{
    for_each(draft, import->drafts)
        draft_free(draft);
    json_decref(import->entries);
    client_file_free(&import->client);
    manifest_free(&import->manifest);
}
