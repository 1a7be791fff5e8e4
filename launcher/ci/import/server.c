#include "ci/import/server.h"

#include <fnmatch.h>

#include "base/path.h"
#include "base/units.h"
#include "base/value.h"
#include "ci/import/code.h"
#include "ci/import/packages.h"
#include "ci/import/secrets.h"
#include "ci/import/services.h"
#include "policy/manifest/values.h"

#define DATA_FOLDER "reach_data"
#define DATABASES "*.@(db|sqlite|sqlite3|duckdb)"
#define KEEP_STATE_IN_MEMORY "*@(playwright|puppeteer|chrome-devtools|sequential-thinking)*"

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

static const char *text_of(Arena *arena, const json_t *value)
{
    return arena_copy(arena, value_listed(arena, value, ","));
}

/* A home folder holds the user's keys, and files that their shell runs. */
static void grant_folder(Draft *draft, const char *key, const char *folder)
{
    if (!path_holds_home(draft->arena, folder))
        return draft_add_path(draft, key, folder);
    draft_add_path(draft, "read", folder);
    draft_add_path(draft, "deny", "~/.*");
    if (equal(key, "write"))
        draft_note(draft,
                   "%s holds a home folder, so it is only read, and without the hidden files; add "
                   "what may change under `sandbox.write`",
                   folder);
}

/* SQLite keeps its journal beside the file, and others save by renaming one there. Returns whether
 * the server gets that folder. */
static bool work_beside(Draft *draft, const char *file)
{
    const char *folder = path_parent(draft->arena, file);
    bool is_common =
        path_holds_home(draft->arena, folder) || !strchr(folder + 1, '/'); /* as /tmp */
    if (is_common || access(folder, F_OK) < 0)
        return false;
    list_add(draft->arena, &draft->folders, folder);
    draft_note(draft, "to change %s it needs all of %s; a folder of its own would be safer",
               path_name(file), folder);
    return true;
}

/* Returns the text as the server is to get it. `key` is the grant for a folder. A bare word
 * counts as a path only among the arguments, and stays as it is, since it may be a subcommand. */
static const char *grant_named(Draft *draft, const char *text, const char *key)
{
    draft_api(draft, text);
    bool is_word = !matches("@(.|..|~|*/*|" DATABASES ")", text);
    if (!*text || strstr(text, "://") || (is_word && !equal(key, "write")))
        return text;
    const char *path = draft_path(draft, text);
    struct stat status;
    bool exists = stat(path, &status) == 0;
    bool is_folder = exists && S_ISDIR(status.st_mode);
    /* One that does not exist could be a host's name, unless it is spelled as a path. */
    if (!is_folder && matches(DATABASES, path) && (exists || strchr(text, '/'))) {
        if (work_beside(draft, path))
            return path;
        draft_note(draft, "it cannot change %s; put that in a folder of its own", path);
    }
    if (!exists)
        return starts_with(text, "~/") || starts_with(text, "./") ? path : text;
    if (is_folder && equal(key, "write"))
        list_add(draft->arena, &draft->folders, path);
    else if (is_folder)
        grant_folder(draft, key, path);
    else if (S_ISREG(status.st_mode))
        draft_add_path(draft, "read", path);
    return is_word ? text : path;
}

static bool draft_variable(Draft *draft, const char *name, const char *typed, Error *error)
{
    Arena *arena = draft->arena;
    if (check_variable(name))
        return fail(error, REASON_USAGE, "a name in its `env` %s", check_variable(name));
    Reference first = reference_next(arena, draft->client, typed);
    bool is_secret = refers_to_secret(draft, typed);
    if (first.start == typed && !*first.end && first.variable && !first.has_default &&
        !is_database_url(first.value ?: "") &&
        (is_secret || is_secret_setting(name, first.value ?: "unset"))) {
        pass_secret(draft, draft->server, name, first);
        return true;
    }
    const char *value = references_fill(arena, draft->client, typed, error);
    if (!value)
        return false;
    if (is_database_url(value)) {
        value = draft_database(draft, value);
    } else if (*value && (is_secret || (!equal(name, "PATH") && is_secret_setting(name, value)))) {
        keep_secret(draft, draft->server, name, value);
        return true;
    } else if (!matches("@(PATH|*_@(PROXY|proxy))", name)) {
        value = grant_named(draft, value, "read");
    }
    json_t *sandbox = json_part(draft->server, "sandbox", json_object);
    json_object_set_new(json_part(sandbox, "env", json_object), name, json_name(value));
    return true;
}

static bool read_env_file(Draft *draft, const char *typed, json_t *variables, Error *error)
{
    Arena *arena = draft->arena;
    const char *path = references_fill(arena, draft->client, typed, error);
    Bytes text;
    if (!path)
        return false;
    path = draft_path(draft, path);
    if (!read_file(arena, path, MIB, &text))
        return fail(error, REASON_USAGE, "cannot read its `envFile` %s: %m; correct that", path);
    draft_add_path(draft, "deny", path);
    char *lines =
        text.data + (starts_with(text.data, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    for (char *value; (value = strsep(&lines, "\r\n"));) {
        value += strspn(value, " \t");
        value += starts_with(value, "export ") ? strlen("export ") : 0;
        char *name = strsep(&value, "=");
        if (!value || *name == '#')
            continue;
        name[strcspn(name, " \t")] = '\0';
        value += strspn(value, " \t");
        char *end = *value && strchr("\"'", *value) ? strchr(value + 1, *value) : NULL;
        value += end != NULL;
        *(end ?: strstr(value, " #") ?: strchr(value, '\0')) = '\0';
        json_object_set_new(variables, name, json_name(value));
    }
    return true;
}

static bool draft_variables(Draft *draft, const json_t *entry, Error *error)
{
    SCOPED_JSON json_t *variables = json_object();
    const char *file = json_string_at(entry, "envFile");
    if (file && !read_env_file(draft, file, variables, error))
        return false;
    json_object_update(variables, json_object_get(entry, "env"));
    const char *name;
    json_t *value;
    json_object_foreach(variables, name, value)
        if (!json_is_null(value) &&
            !draft_variable(draft, name, text_of(draft->arena, value), error))
            return false;
    return true;
}

/* An option's value follows its `=`, or is the next word. */
static bool draft_arguments(Draft *draft, Strings command, size_t start, Error *error)
{
    Arena *arena = draft->arena;
    for (size_t i = 1; i < command.count; i++) {
        const char *word = command.items[i];
        size_t lead = *word == '-' && strchr(word, '=') ? strcspn(word, "=") + 1 : 0;
        const char *before = *command.items[i - 1] == '-' && !strchr(command.items[i - 1], '=')
                                 ? command.items[i - 1]
                                 : "";
        const char *option = lead ? arena_slice(arena, word, lead - 1) : *word == '-' ? "" : before;
        const char *value = word + lead;
        if (is_database_url(value))
            value = draft_database(draft, value);
        else if (is_secret_setting(option, value))
            return fail(error, REASON_USAGE,
                        "one of its `args` seems to be a token, which a manifest must not hold; "
                        "move that to `env`, or add the server by hand");
        else if (i >= start)
            value = grant_named(draft, value, "write");
        command.items[i] = arena_format(arena, "%.*s%s", (int)lead, word, value);
    }
    return true;
}

/* It would keep its graph among its own code, and it saves by renaming a file beside it. */
static void place_memory(Draft *draft, const char *script)
{
    Arena *arena = draft->arena;
    json_t *variables =
        json_part(json_part(draft->server, "sandbox", json_object), "env", json_object);
    const char *file = arena_copy(arena, json_text_at(variables, "MEMORY_FILE_PATH"));
    bool is_chosen = *file;
    if (*file == '/' && work_beside(draft, file))
        return;
    const char *old = path_join(arena, path_parent(arena, script), *file ? file : "memory.jsonl");
    draft->own_folder = arena_format(arena, "%s/" DATA_FOLDER "/%s", draft->folder, draft->name);
    file = path_join(arena, draft->own_folder, "memory.jsonl");
    json_object_set_new(variables, "MEMORY_FILE_PATH", json_name(file));
    draft_add_path(draft, "write", draft->own_folder);
    if (access(old, F_OK) == 0)
        draft_note(draft, "to keep what it remembers, copy %s to %s", old, file);
    else if (is_chosen)
        draft_note(draft, "it cannot save in %s, so it uses %s", path_parent(arena, old), file);
}

/* Those beside a server's own code may be its settings, which it would not start without. */
static void protect_env_files(Draft *draft, const char *folder)
{
    Arena *arena = draft->arena;
    const char *file = path_join(arena, folder, ".env");
    if (draft_covers(draft, "read", file) || draft_covers(draft, "exec", file))
        return;
    draft_add_path(draft, "deny", path_join(arena, folder, "**/.env*"));
    static const char *const TEMPLATES[] = {"example", "sample", "template"};
    for (size_t i = 0; i < COUNT(TEMPLATES); i++)
        draft_add_path(draft, "deny", arena_format(arena, "!%s/**/.env*.%s", folder, TEMPLATES[i]));
}

/* A client runs what its files name, and Git its hooks, with no sandbox. */
static void grant_folders(Draft *draft)
{
    for_each(folder, draft->folders)
        protect_env_files(draft, *folder);
    for_each(folder, draft->folders) {
        grant_folder(draft, "write", *folder);
        draft_add_path(draft, "deny", "**/.mcp.json");
        draft_add_path(draft, "deny", "**/.*/mcp.json");
        draft_add_path(draft, "read_only", "**/.git/hooks");
    }
}

/* The client's file has tokens, and says what the client runs with no sandbox. And a tool that
 * could change the server's code would have a say in what each other tool does. */
static void protect(Draft *draft)
{
    SCOPED_JSON json_t *sandbox = json_deep_copy(json_object_get(draft->server, "sandbox"));
    const char *file = draft->client->path;
    if (draft_covers(draft, "read", file) || draft_covers(draft, "write", file))
        draft_add_path(draft, "deny", file);
    const char *settings = path_join(draft->arena, draft->cwd, ".env");
    if (access(settings, F_OK) == 0 && draft_covers(draft, "read", settings) &&
        !draft_covers(draft, "deny", settings))
        draft_note(draft, "it can read %s; if that is not its own, add it to `sandbox.deny`",
                   settings);
    const char *key;
    json_t *paths;
    size_t index;
    const json_t *path;
    json_object_foreach(sandbox, key, paths)
        json_array_foreach(paths, index, path)
            if (draft_covers(draft, "write", json_string_value(path)) &&
                (equal(key, "exec") || ends_with(json_string_value(path), "/node_modules")))
                draft_add_path(draft, "read_only", json_string_value(path));
}

static bool fill_command(Draft *draft, Strings command, Error *error)
{
    for_each(word, command) {
        const char *filled = references_fill(draft->arena, draft->client, *word, error);
        if (!filled)
            return false;
        if (refers_to_secret(draft, *word) && !strstr(filled, "://") && access(filled, F_OK) < 0)
            return fail(error, REASON_USAGE,
                        "its `args` take a secret, which a manifest must not hold; move that to "
                        "`env`, or add the server by hand");
        *word = filled;
    }
    return true;
}

static bool draft_local(Draft *draft, const json_t *entry, Strings command, Error *error)
{
    const char *cwd =
        references_fill(draft->arena, draft->client, json_text_at(entry, "cwd"), error);
    size_t count;
    if (!cwd)
        return false;
    draft->cwd = draft_path(draft, cwd);
    json_object_update_new(draft->server, json_pack("{sn sn}", "command", "cwd")); /* come first */
    for_each(path, draft->extra.read)
        draft_add_path(draft, "read", *path);
    for_each(path, draft->extra.exec)
        draft_add_path(draft, "exec", *path);
    if (!fill_command(draft, command, error) || !packages_resolve(draft, &command, error) ||
        !code_grant(draft, &command, &count, error) ||
        !draft_arguments(draft, command, count, error) || !draft_variables(draft, entry, error))
        return false;
    json_object_update_new(draft->server, json_pack("{so so}", "command", json_names(command),
                                                    "cwd", json_name(draft->cwd)));
    if (equal(draft->cwd, draft->folder))
        json_object_del(draft->server, "cwd");
    const char *code = path_real(draft->arena, command.items[count - 1]);
    if (strstr(code, "/@modelcontextprotocol/server-memory/"))
        place_memory(draft, code);
    if (matches("*/node_modules/" KEEP_STATE_IN_MEMORY, code)) {
        json_object_set_new(draft->server, "shared", json_true());
        draft_note(draft, "it keeps state in memory, so its tools share one process and one plan");
    }
    grant_folders(draft);
    protect(draft);
    return true;
}

/* mcp-remote only carries messages to a URL, and fills its headers from the entry's `env`. */
static bool draft_bridged(Draft *draft, const json_t *entry, Strings words, Error *error)
{
    Arena *arena = draft->arena;
    SCOPED_JSON json_t *headers = json_object();
    for (size_t i = 2; i + 1 < words.count; i++) {
        char *value = arena_copy(arena, words.items[i + 1]);
        const char *name = strsep(&value, ":");
        if (!equal(words.items[i], "--header") || !value)
            continue;
        value += strspn(value, " ");
        Reference found = reference_next(arena, draft->client, value);
        const char *own = json_string_at(json_object_get(entry, "env"), found.variable ?: "");
        if (own)
            value =
                arena_format(arena, "%.*s%s%s", (int)(found.start - value), value, own, found.end);
        json_object_set_new(headers, name, json_name(value));
    }
    return draft_remote(draft, words.items[1], headers, error);
}

static void add_words(Arena *arena, Strings *words, const char *line)
{
    char *rest = arena_copy(arena, line);
    for (const char *word; (word = strsep(&rest, " "));)
        if (*word)
            list_add(arena, words, word);
}

/* Takes off a shell that only starts a program. */
static bool unwrap(Arena *arena, Strings *command, Error *error)
{
    if (command->count < 3)
        return true;
    const char *shell = path_name(command->items[0]);
    const char *line = command->items[2];
    if (matches("cmd?(.exe)", shell) && matches("/[cC]", command->items[1]))
        *command = (Strings){command->items + 2, command->count - 2};
    if (!matches("?(ba|z|da)sh", shell) || !matches("-*([li])c", command->items[1]))
        return true;
    line += starts_with(line, "exec ") ? strlen("exec ") : 0;
    if (command->count == 3 && matches("+([-[:alnum:]_./@])?( *([-[:alnum:]_./@:=, ]))", line)) {
        *command = (Strings){0};
        add_words(arena, command, line);
        return true;
    }
    return !matches("?(*[ /;&])@(npx|uvx|bunx) *", line) ||
           fail(error, REASON_USAGE,
                "its shell would download it, which a confined server may not; make the runner "
                "its `command`, with the rest in `args`, `env` and `cwd`");
}

/* Cursor lets `command` be a whole line. */
static Strings command_of(const Draft *draft, const json_t *entry)
{
    Arena *arena = draft->arena;
    Strings command = {0};
    const char *line = json_text_at(entry, "command");
    bool is_line = !program_path(draft, line) && !strpbrk(line, "\"'") && *line != '$';
    if (is_line)
        add_words(arena, &command, line);
    else
        list_add(arena, &command, line);
    size_t index;
    const json_t *word;
    json_array_foreach(command.count ? json_object_get(entry, "args") : NULL, index, word)
        list_add(arena, &command, text_of(arena, word));
    return command;
}

bool draft_server(Draft *draft, const json_t *entry, Error *error)
{
    const char *url = json_string_at(entry, "url") ?: json_string_at(entry, "serverUrl")
                                                   ?: json_string_at(entry, "httpUrl");
    if (matches("@(sse|ws)", json_text_at(entry, "type")))
        return fail(error, REASON_USAGE,
                    "its `type` is %s, and Reach speaks Streamable HTTP; give it `\"type\": "
                    "\"http\"` and that endpoint, which is often /mcp",
                    json_text_at(entry, "type"));
    if (url)
        return draft_remote(draft, url, json_object_get(entry, "headers"), error);
    const char *search_path = json_string_at(json_object_get(entry, "env"), "PATH");
    if (search_path &&
        !(draft->search_path = references_fill(draft->arena, draft->client, search_path, error)))
        return false;
    Strings command = command_of(draft, entry);
    if (!command.count)
        return fail(error, REASON_USAGE, "it has neither a `command` nor a `url`; give it one");
    if (json_object_get(entry, "args") && !json_is_array(json_object_get(entry, "args")))
        return fail(error, REASON_USAGE, "its `args` are not a list; write [\"a\", \"b\"]");
    if (!unwrap(draft->arena, &command, error))
        return false;
    Strings words = npx_operands(draft->arena, command);
    return words.count > 1 && matches("mcp-remote?(@*)", words.items[0])
               ? draft_bridged(draft, entry, words, error)
               : draft_local(draft, entry, command, error);
}
