/* Grants the tool's own program, with its interpreter, loader and libraries. The program chooses
 * those names, so dependencies.c says which of them it may have. */
#include <fcntl.h>

#include "base/cleanup.h"
#include "policy/plan/decide.h"
#include "policy/plan/executable.h"
#include "policy/plan/manifest_paths.h"
#include "policy/plan/planner.h"
#include "policy/plan/program.h"

#define SYSTEM_LIBRARIES                                                                           \
    "/usr/local/lib:/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu:"                         \
    "/usr/aarch64-linux-gnu/lib:/lib64:/usr/lib64:/lib:/usr/lib"

enum {
    MAX_INTERPRETERS = 5, /* as in the kernel */
    MAX_LIBRARIES = 512,
};

typedef struct {
    Resolved file;
    Executable content;
} Program;

static Program inspect(const Planner *planner, const char *path)
{
    Program program = {plan_resolve(planner, path)};
    list_add(planner->arena, &planner->plan->code_paths, path);
    if (program.file.error || !S_ISREG(program.file.status.st_mode))
        return program;
    SCOPED_FD int fd = open(program.file.path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd >= 0)
        program.content = executable_read(planner->arena, fd);
    return program;
}

static void grant_file(Planner *planner, const Resolved *file, unsigned rights, const char *why)
{
    if (!plan_decide(planner->plan, file->path, rights).is_allowed)
        add_grant(planner, file, (Grant){.rights = rights, .origin = ORIGIN_COMMAND, .why = why});
}

static const char *with_origin(Arena *arena, const Program *user, const char *text)
{
    size_t origin = starts_with(text, "$ORIGIN") ? 7 : starts_with(text, "${ORIGIN}") ? 9 : 0;
    return arena_format(arena, "%s%s", origin ? path_parent(arena, user->file.path) : "",
                        text + origin);
}

static Program find_library(const Planner *planner, const Program *user, const char *search,
                            const char *name)
{
    Arena *arena = planner->arena;
    if (strchr(name, '/'))
        return inspect(planner, find_program(planner, with_origin(arena, user, name)));
    char *folders = arena_copy(arena, search);
    for (const char *folder; (folder = strsep(&folders, ":"));) {
        if (!*folder)
            continue;
        const char *path = arena_format(arena, "%s/%s", with_origin(arena, user, folder), name);
        Program library = inspect(planner, find_program(planner, path));
        if (library.content.format == FORMAT_ELF &&
            library.content.machine == user->content.machine)
            return library;
    }
    return (Program){0};
}

static const char *own_search_path(const Planner *planner, const Program *program,
                                   const Program *user)
{
    return arena_format(planner->arena, "%s:%s:%s", user->content.library_path ?: "",
                        plan_variable(planner->plan, "LD_LIBRARY_PATH") ?: "",
                        program->content.library_path ?: "");
}

const char *plan_find_program(Arena *arena, const Plan *plan)
{
    Plan copy = *plan;
    const char *found =
        plan->program_file ?: find_program(&(Planner){&copy, arena}, plan->argv.items[0]);
    return found ? path_resolve(arena, found).path : NULL;
}

Strings plan_libraries(Arena *arena, const Plan *plan, const char *program, Strings *missing)
{
    Plan copy = *plan;
    const Planner *planner = &(Planner){&copy, arena};
    Strings paths = {0};
    LIST(Program) users = {0};
    list_add(arena, &users, inspect(planner, program));
    for (size_t i = 0; i < users.count && i < MAX_LIBRARIES; i++) {
        const Program user = users.items[i];
        const char *search = arena_format(arena, "%s:" SYSTEM_LIBRARIES,
                                          own_search_path(planner, users.items, &user));
        for_each(name, user.content.libraries) {
            Program library = find_library(planner, &user, search, *name);
            bool is_found = library.content.format == FORMAT_ELF;
            if (!is_found && !strings_contain(*missing, *name))
                list_add(arena, missing, *name);
            if (!is_found || strings_contain(paths, library.file.path))
                continue;
            list_add(arena, &paths, library.file.path);
            list_add(arena, &users, library);
        }
    }
    return paths;
}

/* The system's own folders are in the baseline, so only the program's search paths matter. */
static void grant_libraries(Planner *planner, const Program *program)
{
    Arena *arena = planner->arena;
    Strings seen = {0};
    LIST(Program) users = {0};
    list_add(arena, &users, *program);
    for (size_t i = 0; i < users.count && i < MAX_LIBRARIES; i++) {
        const Program user = users.items[i];
        const char *search = own_search_path(planner, program, &user);
        for_each(name, user.content.libraries) {
            Program library = find_library(planner, &user, search, *name);
            if (library.content.format != FORMAT_ELF || strings_contain(seen, library.file.path))
                continue;
            list_add(arena, &seen, library.file.path);
            if (is_own_library(planner, program->file.path, library.file.path))
                grant_file(planner, &library.file, RIGHT_READ, "a library of its program");
            if (plan_decide(planner->plan, library.file.path, RIGHT_READ).is_allowed)
                list_add(arena, &users, library);
        }
    }
}

/* The program that `#!/usr/bin/env [-S] [OPTION] [NAME=VALUE] NAME` goes on to run, or NULL. */
static const char *behind_env(Planner *planner, const Executable *script)
{
    if (!script->argument || !equal(path_name(script->interpreter), "env"))
        return NULL;
    char *words = arena_copy(planner->arena, script->argument);
    bool is_value = false;
    for (const char *word; (word = strsep(&words, " \t"));) {
        word += starts_with(word, "-S") ? 2 : 0;
        if (!*word)
            continue;
        if (!is_value && *word != '-' && !strchr(word, '='))
            return find_program(planner, word);
        is_value = !is_value && (equal(word, "-u") || equal(word, "-C"));
    }
    return NULL;
}

/* The system's programs count even under `system_programs: false`, or no script could start. */
static bool may_run_anyway(const Plan *plan, const Program *program)
{
    for_each(grant, plan->grants)
        if (path_within(program->file.path, grant->path) &&
            (grant->origin == ORIGIN_SYSTEM ||
             (grant->origin == ORIGIN_MANIFEST && (grant->rights & RIGHT_EXEC))))
            return true;
    return is_known_interpreter(program->file.path, program->content.format);
}

/* Returns the file that the kernel would be refused on its way to start the program, or NULL. */
static const char *grant_needs(Planner *planner, const Program *program, int depth)
{
    if (program->content.format == FORMAT_ELF)
        grant_libraries(planner, program);
    if (!program->content.interpreter || depth == MAX_INTERPRETERS)
        return NULL;
    const char *refused = NULL;
    const char *next[] = {
        path_join(planner->arena, planner->plan->cwd ?: "/", program->content.interpreter),
        behind_env(planner, &program->content)};
    for (size_t i = 0; i < COUNT(next) && next[i] && !refused; i++) {
        Program interpreter = inspect(planner, next[i]);
        if (interpreter.content.format == FORMAT_OTHER || !(interpreter.file.status.st_mode & 0111))
            continue;
        const char *lacking = interpreter.file.path;
        if (may_run_anyway(planner->plan, &interpreter)) {
            grant_file(planner, &interpreter.file, RIGHT_READ | RIGHT_EXEC,
                       "an interpreter of its program");
            lacking = grant_needs(planner, &interpreter, depth + 1);
        }
        refused = i == 0 ? lacking : NULL; /* what env is refused is a violation */
    }
    return refused;
}

/* The links of a manifest's command are denied. Those of a caller's may be a tool's work. */
static bool check_program_links(const Planner *planner, const Program *program, Error *error)
{
    if (may_run_anyway(planner->plan, program))
        return true;
    for_each(link, planner->program_links) {
        const Text *writable = write_grant_over(planner, *link, program->file.path);
        if (writable)
            return fail(error, REASON_EXEC_FAILED,
                        "cannot run %s: it leads to %s through the symlink %s, which a tool could "
                        "have planted under the write grant on line %d; name the target itself, or "
                        "add it to sandbox.exec",
                        planner->plan->program, program->file.path, *link, writable->line);
    }
    return true;
}

bool plan_dependencies(Planner *planner, Error *error)
{
    Program program = {{planner->plan->program_file}, planner->program_needs};
    if (!planner->plan->program_file)
        return true;
    if (planner->input->request.command.count && !check_program_links(planner, &program, error))
        return false;
    const char *refused = grant_needs(planner, &program, 0);
    if (!refused)
        return true;
    error_set(error, REASON_EXEC_FAILED, planner->tool->line,
              "cannot run %s: it names %s as its interpreter, and a program cannot grant itself "
              "another; add that to sandbox.exec if it is meant",
              planner->plan->program, refused);
    if (!planner->input->arguments)
        add_warning(planner, error->line, "%s", error->message);
    return !planner->input->arguments;
}

static bool check_runnable(Plan *plan, const Program *program, Error *error)
{
    const char *name = plan->argv.items[0];
    const char *interpreter = program->content.interpreter;
    int cause = program->file.error;
    if (!plan->program)
        return fail(error, REASON_NO_COMMAND,
                    "there is no command `%s` in $PATH; install it, or give its path, as in ./%s",
                    name, name);
    if (cause)
        return fail(error,
                    cause == ENOENT || cause == ENOTDIR ? REASON_NO_COMMAND : REASON_EXEC_FAILED,
                    "cannot run %s: %s; build or install it, or correct the command", plan->program,
                    strerror(cause));
    if (!S_ISREG(program->file.status.st_mode))
        return fail(error, REASON_EXEC_FAILED, "cannot run %s: it is %s; name a program", name,
                    S_ISDIR(program->file.status.st_mode) ? "a folder" : "not a regular file");
    if (!may_be_run(program->file.path, &program->file.status))
        return fail(error, REASON_EXEC_FAILED,
                    "cannot run %s: it is not executable; use `chmod +x`, or name its interpreter "
                    "first",
                    name);
    if (interpreter && ends_with(program->content.argument ?: interpreter, "\r"))
        return fail(error, REASON_EXEC_FAILED,
                    "cannot run %s: its #! line ends in a carriage return; save it with Unix line "
                    "ends",
                    name);
    if (interpreter && *interpreter == '/' && access(interpreter, F_OK) < 0)
        return fail(error, REASON_EXEC_FAILED,
                    "cannot run %s: its interpreter %s: %m; install that, or correct the program",
                    name, interpreter);
    return true;
}

bool plan_program(Planner *planner, Error *error)
{
    Plan *plan = planner->plan;
    if (!plan->argv.count ||
        (planner->input->faults && plan->argv.count < planner->tool->run.command.count))
        return true;
    Program program = plan->program ? inspect(planner, plan->program) : (Program){0};
    if (check_runnable(plan, &program, error)) {
        plan->program_file = program.file.path;
        planner->program_links = program.file.links;
        planner->program_needs = program.content;
        grant_file(planner, &program.file, RIGHT_READ | RIGHT_EXEC, "its program");
        return true;
    }
    error->line =
        planner->input->request.command.count ? 0 : planner->tool->run.command.items[0].line;
    if (planner->input->arguments)
        return false;
    add_warning(planner, error->line, "%s", error->message);
    plan->program = NULL;
    return true;
}
