#include "ci/import/code.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "base/path.h"
#include "ci/import/packages.h"

#define INTERPRETERS "@(node?(js)|python*([0-9.])|bun|ruby|perl|php|?(ba)sh)"
#define CONTAINERS "@(docker|podman|nerdctl)"
#define BY_ENV "#!/usr/bin/env "
#define MODULES "/node_modules"

static bool has(Arena *arena, const char *folder, const char *name)
{
    return access(path_join(arena, folder, name), F_OK) == 0;
}

static void grant(Draft *draft, const char *key, const char *folder)
{
    bool is_systems = path_within(folder, "/usr") && !path_within(folder, "/usr/src");
    if (!is_systems && !path_holds_home(draft->arena, folder))
        draft_add_path(draft, key, folder);
}

static const char *prefix_of(Arena *arena, const char *program)
{
    return path_parent(arena, path_parent(arena, program));
}

/* Python finds its environment from where it was started, and its library from where it is. */
static void grant_python(Draft *draft, const char *program)
{
    Arena *arena = draft->arena;
    const char *prefix = prefix_of(arena, program);
    if (has(arena, prefix, "pyvenv.cfg")) {
        grant(draft, "exec", prefix);
        prefix = prefix_of(arena, path_real(arena, path_join(arena, prefix, "bin/python")));
    }
    if (has(arena, prefix, "bin/python3") && has(arena, prefix, "lib"))
        grant(draft, "exec", prefix);
}

static const char *project_around(Arena *arena, const char *script)
{
    const char *own = path_parent(arena, script);
    for (const char *at = own; !path_holds_home(arena, at); at = path_parent(arena, at))
        if (has(arena, at, "package.json") || has(arena, at, "pyproject.toml"))
            return at;
    return own;
}

static void grant_script(Draft *draft, const char *script)
{
    Arena *arena = draft->arena;
    const char *modules = strstr(script, MODULES "/");
    if (modules)
        return grant(draft, "read",
                     arena_slice(arena, script, (size_t)(modules - script) + strlen(MODULES)));
    const char *project = project_around(arena, script);
    grant(draft, "read", project);
    for (const char *at = project; !equal(at, "/"); at = path_parent(arena, at))
        if (has(arena, at, "node_modules"))
            grant(draft, "read", path_join(arena, at, "node_modules"));
}

/* The first operand, unless an option takes the code's place. 0 where there is none. */
static size_t script_index(const Draft *draft, Strings command)
{
    for (size_t i = 1; i < command.count; i++) {
        const char *word = command.items[i];
        if (equal(word, "-m") || equal(word, "-c") || equal(word, "-e"))
            return 0;
        if (*word != '-' && access(draft_path(draft, word), F_OK) == 0)
            return i;
    }
    return 0;
}

/* Python imports from the folder that it starts in. */
static void grant_module(Draft *draft, Strings command)
{
    Arena *arena = draft->arena;
    for (size_t i = 2; i < command.count && *command.items[i - 1] == '-'; i++) {
        const char *top = arena_slice(arena, command.items[i], strcspn(command.items[i], "."));
        if (equal(command.items[i - 1], "-m") &&
            (has(arena, draft->cwd, top) ||
             has(arena, draft->cwd, arena_format(arena, "%s.py", top))))
            grant(draft, "read", draft->cwd);
    }
}

/* `env` would search the $PATH of whoever starts Reach, where a client has no nvm or pyenv. */
static void name_interpreter(Draft *draft, Strings *command)
{
    Arena *arena = draft->arena;
    const char *program = program_path(draft, command->items[0]);
    SCOPED_FD int fd = program ? open(program, O_RDONLY | O_CLOEXEC) : -1;
    char start[64] = "";
    if (fd < 0 || read(fd, start, sizeof start - 1) < 0 || !starts_with(start, BY_ENV))
        return;
    start[strcspn(start, "\r\n")] = '\0';
    const char *name = arena_copy(arena, start + strlen(BY_ENV));
    if (fnmatch(INTERPRETERS, name, FNM_EXTMATCH))
        return;
    const char *beside = path_join(arena, path_parent(arena, program), name);
    Strings longer = {0};
    list_add(arena, &longer, program_path(draft, beside) ?: name);
    command->items[0] = program;
    for_each(word, *command)
        list_add(arena, &longer, *word);
    *command = longer;
}

bool code_grant(Draft *draft, Strings *whole, size_t *count, Error *error)
{
    Arena *arena = draft->arena;
    name_interpreter(draft, whole);
    Strings command = *whole;
    const char *name = path_name(command.items[0]);
    if (fnmatch(CONTAINERS, name, FNM_EXTMATCH) == 0)
        return fail(error, REASON_USAGE,
                    "%s would start it outside the sandbox; install the server's own package, or "
                    "run the container yourself and give the client its `url`",
                    name);
    const char *program = program_path(draft, command.items[0]);
    if (!program)
        return fail(error, REASON_NO_COMMAND,
                    "there is no program `%.200s`; install it first, or correct its `command`",
                    arena_slice(arena, command.items[0], strcspn(command.items[0], " ")));
    const char *real = path_real(arena, program);
    command.items[0] = program;
    grant_python(draft, program);
    grant_python(draft, real);
    if (strstr(real, MODULES "/"))
        grant_script(draft, real);
    size_t script = fnmatch(INTERPRETERS, name, FNM_EXTMATCH) ? 0 : script_index(draft, command);
    if (script) {
        command.items[script] = draft_path(draft, command.items[script]);
        grant_script(draft, path_real(arena, command.items[script]));
    }
    if (starts_with(name, "python"))
        grant_module(draft, command);
    *count = script + 1;
    return true;
}
