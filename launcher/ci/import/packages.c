#include "ci/import/packages.h"

#include <fnmatch.h>
#include <glob.h>

#include "base/helper.h"
#include "base/path.h"

#define SHIMS "*/@(?(.)@(pyenv|nodenv|rbenv|asdf|mise)/shims|.volta/bin)"
#define NPX_VALUES "@(-p|--package|--registry|--cache|--prefix|--node-options)"
#define UV_VALUES                                                                                  \
    "@(-p|-w|-c|-i|--@(from|spec|with|with-requirements|with-editable|python|index|index-url|"     \
    "default-index|extra-index-url|directory|project|extra|group|env-file|constraints))"

/* A command that fetches a package, without its options. */
typedef struct {
    const char *package; /* where an option names it */
    const char *folder;
    Strings operands;
} Runner;

static bool matches(const char *pattern, const char *text)
{
    return text && fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

/* `verbs` are the words between the runner's name and what it runs. */
static Runner read_runner(Arena *arena, Strings command, const char *values, const char *verbs)
{
    Runner runner = {0};
    size_t at = 1;
    while (at < command.count && (*command.items[at] == '-' || matches(verbs, command.items[at]))) {
        char *value = arena_copy(arena, command.items[at++]);
        const char *option = strsep(&value, "=");
        const char *given = value
                                ?: matches(values, option) && at < command.count
                                   ? command.items[at++]
                                   : NULL;
        if (matches("--@(package|from|spec)", option) || (equal(option, "-p") && !*verbs))
            runner.package = given;
        if (matches("--@(directory|project|prefix)", option))
            runner.folder = given;
    }
    runner.operands = (Strings){command.items + at, command.count - at};
    return runner;
}

static bool is_npx(Strings *command)
{
    const char *name = path_name(command->items[0]);
    bool has_verb = command->count > 1 && matches("@(npm|pnpm|yarn|bun)", name) &&
                    matches("@(exec|dlx|x)", command->items[1]);
    if (has_verb)
        *command = (Strings){command->items + 1, command->count - 1};
    return has_verb || matches("@(npx|pnpx|bunx)", name);
}

Strings npx_operands(Arena *arena, Strings command)
{
    return is_npx(&command) ? read_runner(arena, command, NPX_VALUES, "").operands : command;
}

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & 0111);
}

/* NULL stands for Reach's own $PATH. */
static const char *search(Arena *arena, const char *path, const char *name)
{
    char *folders = arena_copy(arena, path ?: getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin");
    for (const char *folder; (folder = strsep(&folders, ":"));)
        if (*folder == '/' && is_program(path_join(arena, folder, name)))
            return path_join(arena, folder, name);
    return NULL;
}

/* A shim picks a version by files all over the home folder. Its manager runs unconfined to say
 * which, so that is the user's own, and never one that the client's file points to. */
static const char *behind_shim(const Draft *draft, const char *program)
{
    Arena *arena = draft->arena;
    if (!matches(SHIMS, path_parent(arena, program)))
        return program;
    const char *name = path_name(path_parent(arena, path_parent(arena, program)));
    name += *name == '.';
    const char *manager = search(arena, NULL, name)
                              ?: path_join(arena, home_folder() ?: "/",
                                           arena_format(arena, ".%s/bin/%s", name, name));
    SCOPED(buffer_free) Buffer said = {0};
    Strings question = {(const char *[]){manager, "which", path_name(program)}, 3};
    if (helper_run(arena, (Helper){question, draft->cwd, .output = &said, .most_output = PATH_MAX}))
        return program;
    const char *found = arena_slice(arena, buffer_text(&said), strcspn(buffer_text(&said), "\n"));
    return *found == '/' && is_program(found) ? found : program;
}

const char *program_path(const Draft *draft, const char *name)
{
    const char *path = strchr(name, '/') ? draft_path(draft, name)
                                         : search(draft->arena, draft->search_path, name);
    return path && is_program(path) ? behind_shim(draft, path) : NULL;
}

static void replace_start(Arena *arena, Strings *command, Strings start, Strings operands)
{
    *command = (Strings){0};
    for_each(word, start)
        list_add(arena, command, *word);
    for (size_t i = 1; i < operands.count; i++)
        list_add(arena, command, operands.items[i]);
}

/* In the order in which npx looks, and then its own cache, where the client has left it. */
static Strings module_folders(const Draft *draft, const char *start, const char *node)
{
    Arena *arena = draft->arena;
    Strings folders = {0};
    for (const char *at = start; !equal(at, "/"); at = path_parent(arena, at))
        list_add(arena, &folders, path_join(arena, at, "node_modules"));
    list_add(arena, &folders, path_join(arena, draft->folder, "node_modules"));
    const char *prefixes[] = {getenv("NPM_CONFIG_PREFIX"), getenv("npm_config_prefix"),
                              path_parent(arena, path_parent(arena, path_real(arena, node))),
                              "/usr/local"};
    for (size_t i = 0; i < COUNT(prefixes); i++)
        if (prefixes[i])
            list_add(arena, &folders, path_join(arena, prefixes[i], "lib/node_modules"));
    const char *cache = getenv("NPM_CONFIG_CACHE") ?: getenv("npm_config_cache") ?: "~/.npm";
    glob_t cached = {0};
    glob(path_join(arena, draft_path(draft, cache), "_npx/*/node_modules"), 0, NULL, &cached);
    for (size_t i = 0; i < cached.gl_pathc; i++)
        list_add(arena, &folders, arena_copy(arena, cached.gl_pathv[i]));
    globfree(&cached);
    return folders;
}

/* A range or a tag, such as `latest`, is met by whatever is installed. */
static const char *script_in(Arena *arena, const char *folder, const char *version,
                             const char *name)
{
    SCOPED_JSON json_t *package = json_load_file(path_join(arena, folder, "package.json"), 0, NULL);
    json_t *programs = json_object_get(package, "bin");
    const char *script = json_string_value(programs) ?: json_string_at(programs, name);
    if (!script && json_object_size(programs) == 1)
        script = json_string_value(json_object_iter_value(json_object_iter(programs)));
    if (!script || (matches("+([0-9]).+([0-9]).[0-9]*", version) &&
                    !equal(version, json_text_at(package, "version"))))
        return NULL;
    return path_join(arena, folder, script);
}

static bool resolve_npx(Draft *draft, const char *npx, Runner runner, Strings *command,
                        Error *error)
{
    Arena *arena = draft->arena;
    const char *wanted = runner.package ?: runner.operands.items[0];
    char *package = arena_copy(arena, wanted);
    char *version = *package ? strchr(package + 1, '@') : NULL;
    if (version)
        *version++ = '\0';
    const char *name = runner.package ? runner.operands.items[0] : path_name(package);
    const char *beside = path_join(arena, path_parent(arena, draft_path(draft, npx)), "node");
    const char *node =
        program_path(draft, strchr(npx, '/') && is_program(beside) ? beside : "node");
    if (!node)
        return fail(error, REASON_NO_COMMAND, "there is no `node` in $PATH; install Node.js first");
    Strings folders = module_folders(draft, draft_path(draft, runner.folder ?: "."), node);
    for_each(folder, folders) {
        const char *script = script_in(arena, path_join(arena, *folder, package), version, name);
        const char *link = arena_format(arena, "%s/.bin/%s", *folder, package);
        script = script ?: !version && is_program(link) ? link : NULL;
        if (!script)
            continue;
        if (strstr(*folder, "/_npx/"))
            draft_note(draft,
                       "it runs from the cache of npx; to keep it when that is cleared, run `npm "
                       "install %s` in %s before you import it",
                       wanted, draft->folder);
        replace_start(arena, command,
                      (Strings){(const char *[]){node, path_real(arena, script)}, 2},
                      runner.operands);
        return true;
    }
    return fail(error, REASON_NO_COMMAND,
                "it is not installed, and a confined server downloads nothing; first run `npm "
                "install %s` in %s",
                wanted, draft->folder);
}

static bool resolve_uvx(Draft *draft, Runner runner, Strings *command, Error *error)
{
    Arena *arena = draft->arena;
    const char *given = runner.operands.items[0];
    const char *wanted = runner.package ?: given;
    const char *name = arena_slice(arena, given, strcspn(given, "@=<>~["));
    const char *package = arena_slice(arena, wanted, strcspn(wanted, "@=<>~["));
    const char *data = getenv("XDG_DATA_HOME") ?: "~/.local/share";
    const char *places[] = {
        arena_format(arena, "%s/%s/bin/%s",
                     getenv("UV_TOOL_DIR") ?: path_join(arena, data, "uv/tools"), package, name),
        arena_format(arena, "%s/pipx/venvs/%s/bin/%s", data, package, name),
        arena_format(arena, ".venv/bin/%s", name),
        arena_format(arena, "~/.local/bin/%s", name),
        name,
    };
    for (size_t i = 0; i < COUNT(places); i++) {
        const char *program = program_path(draft, places[i]);
        if (!program)
            continue;
        if (!equal(package, wanted))
            draft_note(draft, "it runs %s, whether or not that is %s", program, wanted);
        replace_start(arena, command, (Strings){&program, 1}, runner.operands);
        return true;
    }
    return fail(error, REASON_NO_COMMAND,
                "it is not installed, and a confined server downloads nothing; first run `uv tool "
                "install '%s'`",
                wanted);
}

static bool resolve_uv_run(Draft *draft, Runner runner, Strings *command, Error *error)
{
    Arena *arena = draft->arena;
    const char *given = runner.operands.items[0];
    draft->cwd = draft_path(draft, runner.folder ?: ".");
    const char *own = program_path(draft, arena_format(arena, ".venv/bin/%s", given));
    const char *start[] = {own ?: program_path(draft, ".venv/bin/python"), given};
    if (!start[0])
        return fail(error, REASON_NO_COMMAND, "it has no .venv; first run `uv sync` in %s",
                    draft->cwd);
    if (!path_holds_home(arena, draft->cwd)) /* uv installs a project where it is */
        draft_add_path(draft, "read", draft->cwd);
    replace_start(arena, command, (Strings){start, own ? 1 : 2}, runner.operands);
    return true;
}

bool packages_resolve(Draft *draft, Strings *command, Error *error)
{
    const char *first = command->items[0];
    Strings words = *command;
    bool is_node = is_npx(&words);
    if (!is_node && !matches("@(uv|uvx|pipx)", path_name(first)))
        return true;
    Runner runner = is_node ? read_runner(draft->arena, words, NPX_VALUES, "")
                            : read_runner(draft->arena, words, UV_VALUES, "@(tool|run)");
    if (!runner.operands.count)
        return fail(error, REASON_USAGE, "its `args` name nothing for %s to run; add the package",
                    path_name(first));
    if (is_node)
        return resolve_npx(draft, first, runner, command, error);
    return equal(path_name(first), "uv") && !equal(words.items[1], "tool")
               ? resolve_uv_run(draft, runner, command, error)
               : resolve_uvx(draft, runner, command, error);
}
