#include "ci/import/secrets.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/path.h"
#include "base/replace.h"
#include "policy/gates/secret_names.h"

#define SECRET_WORDS                                                                               \
    "?(*_)@(KEY|KEYS|PAT|AUTH|PASS|PW|PIN|DSN|SECRET|TOKEN|PASSWORD|BEARER|WEBHOOK|HEADERS|"       \
    "SESSION|SIGNATURE|SIG)?(_*)"
#define HEX_4 "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"
#define UUID "*" HEX_4 "-" HEX_4 "-" HEX_4 "-" HEX_4 "-" HEX_4 "*"
#define PLAIN_VALUES "@(|true|false|yes|no|on|off|none|[0-9])"

enum {
    SHORTEST_TOKEN = 16,
    LONGEST_WORD = 32,
};

static const Manifest NO_MANIFEST;

static bool has_random_run(const char *text)
{
    size_t length = 0;
    bool has_digit = false;
    for (; *text; text++) {
        length = isalnum((unsigned char)*text) ? length + 1 : 0;
        has_digit = length && (has_digit || isdigit((unsigned char)*text));
        if (length >= (has_digit ? SHORTEST_TOKEN : LONGEST_WORD))
            return true;
    }
    return false;
}

/* A token in base64 may start with a slash too. */
static bool is_path(Arena *arena, const char *text)
{
    const char *folder = *text == '/' ? path_parent(arena, text) : "/";
    return *text == '/' &&
           (access(text, F_OK) == 0 || (!equal(folder, "/") && access(folder, F_OK) == 0));
}

static bool is_secret_word(Arena *arena, const char *name)
{
    return is_secret_name(&NO_MANIFEST, name) ||
           fnmatch(SECRET_WORDS, variable_name(arena, name), FNM_EXTMATCH) == 0;
}

static bool has_secret_parameter(Arena *arena, const char *text)
{
    char *rest = arena_copy(arena, strchr(text, '?') ?: "");
    for (char *value; (value = strsep(&rest, "?&"));)
        if (is_secret_word(arena, strsep(&value, "=")) && value)
            return true;
    return false;
}

/* As in {"apiKey": "a"}. */
static bool has_secret_member(Arena *arena, const char *text)
{
    char *rest = arena_copy(arena, text);
    for (const char *name; (name = strsep(&rest, "\"'")) && rest;)
        if (fnmatch("*( ):*( )[\"']*", rest, FNM_EXTMATCH) == 0 && is_secret_word(arena, name))
            return true;
    return false;
}

bool looks_secret(const char *value)
{
    SCOPED(arena_free) Arena arena = {0};
    return !is_path(&arena, value) &&
           (has_random_run(value) || fnmatch(UUID, value, FNM_CASEFOLD) == 0 ||
            has_secret_parameter(&arena, value) || has_secret_member(&arena, value) ||
            fnmatch("*://*:*@*", value, 0) == 0 ||
            without_inline_secret(&arena, &NO_MANIFEST, value) != value);
}

bool is_secret_setting(const char *name, const char *value)
{
    SCOPED(arena_free) Arena arena = {0};
    return looks_secret(value) || (is_secret_word(&arena, name) && !is_path(&arena, value) &&
                                   fnmatch(PLAIN_VALUES, value, FNM_EXTMATCH | FNM_CASEFOLD) != 0);
}

bool refers_to_secret(const Draft *draft, const char *text)
{
    for (Reference found; (found = reference_next(draft->arena, draft->client, text)).start;
         text = found.end)
        if (found.is_asked ||
            (found.variable && is_secret_setting(found.variable, found.value ?: "unset")))
            return true;
    return false;
}

static void add_secret(json_t *holder, const char *name, const char *kind, const char *place)
{
    json_object_set_new(json_part(holder, "secrets", json_object), name,
                        json_pack("{ss}", kind, place));
}

void keep_secret(Draft *draft, json_t *holder, const char *name, const char *value)
{
    const char *file =
        free_name(draft->arena, draft->kept,
                  arena_format(draft->arena, "./" SECRETS_FOLDER "/%s.%s", draft->name, name));
    json_object_set_new(draft->kept, file, json_name(value));
    add_secret(holder, name, "file", file);
}

void pass_secret(Draft *draft, json_t *holder, const char *name, Reference reference)
{
    json_object_set_new(draft->passed, reference.variable,
                        json_stringn(reference.start, (size_t)(reference.end - reference.start)));
    add_secret(holder, name, "env", reference.variable);
    if (!reference.value)
        draft_note(draft, "$%s is not set here, so the server got a dummy to list its tools",
                   reference.variable);
}

/* The name is not followed, since a cloned project could have brought a symlink along. */
static bool save(const char *path, const char *text)
{
    return (unlink(path) == 0 || errno == ENOENT) &&
           replace_file(path, text, strlen(text), S_IRUSR | S_IWUSR);
}

bool secrets_save(const Draft *draft, Error *error)
{
    Arena *arena = draft->arena;
    const char *folder = path_join(arena, draft->folder, SECRETS_FOLDER);
    if (!json_object_size(draft->kept))
        return true;
    if (!equal(path_real(arena, folder), folder))
        return fail(error, REASON_USAGE, "%s is a symlink; remove it", folder);
    bool is_saved =
        make_folders(folder, S_IRWXU) && save(path_join(arena, folder, ".gitignore"), "*\n");
    const char *file;
    json_t *value;
    json_object_foreach(draft->kept, file, value)
        is_saved = is_saved && save(path_join(arena, draft->folder, file),
                                    name_from_json(arena, json_string_value(value)));
    return is_saved ||
           fail(error, REASON_USAGE,
                "cannot save a secret in %s: %m; run this as the manifest's owner", folder);
}
