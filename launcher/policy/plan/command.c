/* The argument vector: the caller's as it is, or the manifest's with its places filled. */
#include <stdlib.h>
#include <unistd.h>

#include "base/value.h"
#include "policy/manifest/places.h"
#include "policy/plan/parts.h"

const char *find_program(const Plan *plan, const char *name)
{
    const char *cwd = plan->cwd ? plan->cwd : "/proc/self/cwd";
    if (strchr(name, '/'))
        return path_join(plan->arena, cwd, name);
    const char *not_runnable = NULL;
    char *folders = arena_copy(plan->arena, plan_variable(plan, "PATH"));
    for (const char *folder; (folder = strsep(&folders, ":"));) {
        folder = *folder ? path_join(plan->arena, cwd, folder) : cwd;
        const char *path = path_join(plan->arena, folder, name);
        struct stat status;
        if (stat(path, &status) < 0 || S_ISDIR(status.st_mode))
            continue;
        if (access(path, X_OK) == 0)
            return path;
        not_runnable = not_runnable ? not_runnable : path;
    }
    return not_runnable;
}

static const char *first_file(Strings paths)
{
    struct stat status;
    for_each(path, paths)
        if (stat(*path, &status) == 0 && S_ISREG(status.st_mode))
            return *path;
    return NULL;
}

Strings command_files(const Plan *plan, const Tool *tool, const Text *element)
{
    Arena *arena = plan->arena;
    Strings places = {0};
    Error ignored;
    const char *path;
    const char *cwd;
    bool is_program = element == tool->run.command.items;
    if (!*element->text || equal(element->text, "~") ||
        place_next(arena, tool, element->text).start ||
        !expand_path(plan, *element, &path, &ignored))
        return places;
    if (is_program && !strchr(element->text, '/'))
        path = find_program(plan, element->text);
    else if (tool->run.cwd.text && !strchr("/~$", *element->text) &&
             expand_path(plan, tool->run.cwd, &cwd, &ignored))
        list_add(arena, &places, path_join(arena, cwd, element->text));
    if (path)
        list_add(arena, &places, path);
    return is_program || first_file(places) ? places : (Strings){0};
}

typedef struct {
    Plan *plan;
    const json_t *arguments;
    const json_t *shown_arguments;
    int line;
    Error *error;
} Filling;

static bool check_value(const Filling *filling, const char *name, const json_t *value)
{
    const char *text = json_string_value(value);
    return !text || strlen(text) == json_string_length(value) ||
           fail_at(filling->error, REASON_SCHEMA_MISMATCH, filling->line,
                   "the argument `%s` holds a NUL, which no command line can carry; remove it",
                   name);
}

static bool check_not_an_option(const Filling *filling, const char *text, const char *element)
{
    return *element != '-' || *text == '-' || strings_contain(filling->plan->argv, "--") ||
           fail_at(filling->error, REASON_SCHEMA_MISMATCH, filling->line,
                   "the argument `%s` starts with `-`, and the tool would take it for an option; "
                   "send another value, or in `command` put `--` before its place or write it as "
                   "`--option={place}`",
                   place_next(filling->plan->arena, filling->plan->tool, text).name);
}

static const json_t *value_for(const json_t *arguments, Place place, size_t item)
{
    const json_t *value = json_object_get(arguments, place.name);
    return json_is_array(value) ? json_array_get(value, item) : value;
}

static bool add_filled(const Filling *filling, const char *text, size_t item)
{
    const char *rest = text;
    Plan *plan = filling->plan;
    Arena *arena = plan->arena;
    Disguise made = {"", ""};
    for (Place place; (place = place_next(arena, plan->tool, rest)).start; rest = place.end) {
        const json_t *value = value_for(filling->arguments, place, item);
        const json_t *shown = value_for(filling->shown_arguments, place, item) ?: value;
        int before = (int)(place.start - rest);
        if (!check_value(filling, place.name, value))
            return false;
        made = (Disguise){arena_format(arena, "%s%.*s%s", made.element, before, rest,
                                       value_spelling(arena, value)),
                          arena_format(arena, "%s%.*s%s", made.shown, before, rest,
                                       value_spelling(arena, shown))};
    }
    made = (Disguise){arena_format(arena, "%s%s", made.element, rest),
                      arena_format(arena, "%s%s", made.shown, rest)};
    if (!check_not_an_option(filling, text, made.element))
        return false;
    list_add(arena, &plan->argv, made.element);
    list_add(arena, &plan->callers_words, made.element);
    if (!equal(made.element, made.shown))
        list_add(arena, &plan->disguises, made);
    return true;
}

Strings plan_shown_argv(const Plan *plan)
{
    Strings shown = {0};
    size_t next = 0;
    for_each(element, plan->argv) {
        bool is_disguised =
            next < plan->disguises.count && plan->disguises.items[next].element == *element;
        list_add(plan->arena, &shown,
                 is_disguised ? plan->disguises.items[next++].shown : *element);
    }
    return shown;
}

/* Adds the elements that `text` stands for: none if a value is absent, and one for each item of a
 * list. */
static bool fill(const Filling *filling, const char *text)
{
    Arena *arena = filling->plan->arena;
    const Tool *tool = filling->plan->tool;
    const json_t *list = NULL;
    for (Place place = {.end = text}; (place = place_next(arena, tool, place.end)).start;) {
        const json_t *value = json_object_get(filling->arguments, place.name);
        if (!value || json_is_null(value))
            return true;
        if (json_is_array(value) && list && list != value)
            return fail_at(filling->error, REASON_SCHEMA_MISMATCH, filling->line,
                           "two lists would fill `%s`; send one value for `%s`", text, place.name);
        list = json_is_array(value) ? value : list;
    }
    for (size_t item = 0; item < (list ? json_array_size(list) : 1); item++)
        if (!add_filled(filling, text, item))
            return false;
    return true;
}

static bool looks_like_file(const char *text)
{
    return strchr(text, '/') || (*text && strchr(text + 1, '.'));
}

static bool is_seen_from_cwd(const Plan *plan, const char *text, const Resolved *file)
{
    return plan->cwd &&
           equal(plan_resolve(plan, path_join(plan->arena, plan->cwd, text)).path, file->path);
}

/* A file that the command names is granted, unless it is withheld. Where the tool starts in another
 * folder it gets the full path, but a plain word stays a word whatever files there are. */
static bool add_literal(Plan *plan, const Text *element, const char *text, Error *error)
{
    Strings places = command_files(plan, plan->tool, element);
    const char *file = first_file(places);
    if (element == plan->tool->run.command.items) {
        text = places.count && strchr(text, '/') ? file ?: places.items[places.count - 1] : text;
    } else if (file) {
        Resolved target = plan_resolve(plan, file);
        bool is_seen = is_seen_from_cwd(plan, text, &target);
        if (is_seen || looks_like_file(text)) {
            if (!check_links(plan, *element, &target, error))
                return false;
            if (!is_withheld(plan, target.path))
                add_grant(plan, &target,
                          (Grant){.rights = RIGHT_READ,
                                  .origin = ORIGIN_COMMAND,
                                  .why = "named by its command",
                                  .line = element->line});
            text = is_seen ? text : file;
        }
    }
    list_add(plan->arena, &plan->argv, text);
    return true;
}

/* An argument of that very name shows that the braces were meant as a place. */
static bool check_declared(const Plan *plan, const json_t *arguments, const Text *element,
                           Error *error)
{
    const Tool *tool = plan->tool;
    for (Place place = {.end = element->text};
         (place = place_next_undeclared(plan->arena, tool, place.end)).start;)
        if (json_object_get(arguments, place.name) && !tool->run.stdin_mode.line &&
            element_is_plain(tool, element->text))
            return fail_at(
                error, REASON_MANIFEST_INVALID, element->line,
                "`{%s}` is no property of `input_schema`, so it would reach the tool as "
                "text; declare it there. If it is meant as text, give the tool `stdin: args`",
                place.name);
    return true;
}

static bool fill_command(Plan *plan, const PlanInput *input, Error *error)
{
    const json_t *arguments = input->arguments;
    for_each(element, plan->tool->run.command) {
        const char *text;
        if (!expand_prefix(plan, *element, &text, error) ||
            !check_declared(plan, arguments, element, error))
            return false;
        bool is_literal = !place_next(plan->arena, plan->tool, element->text).start;
        if (!is_literal && element == plan->tool->run.command.items)
            return fail_at(error, REASON_MANIFEST_INVALID, element->line,
                           "an argument would choose the program in `%s`, and a value never grants "
                           "anything; name the program, as in [env, \"%s\"]",
                           text, text);
        if (!is_literal && !arguments)
            list_add(plan->arena, &plan->argv, text);
        else if (!(is_literal ? add_literal(plan, element, text, error)
                              : fill(&(Filling){plan, arguments, input->shown_arguments,
                                                element->line, error},
                                     text)))
            return false;
    }
    return true;
}

static bool is_manifests_command(const Plan *plan, Strings given)
{
    Texts declared = plan->tool->run.command;
    for (size_t i = 0; i < given.count && i < plan->argv.count; i++)
        if (!equal(given.items[i], plan->argv.items[i]) &&
            !(i < declared.count && equal(given.items[i], declared.items[i].text)))
            return false;
    return given.count == plan->argv.count;
}

/* The sidecar's caller chooses a command only where that gains it nothing. */
static bool suits_sidecar(const Plan *plan, Strings given, Error *error)
{
    const Tool *tool = plan->tool;
    if (tool->run.command.count)
        return is_manifests_command(plan, given) ||
               fail_at(
                   error, REASON_COMMAND_MISMATCH, tool->run.command.line,
                   "through the sidecar, %s runs only its own `command`; leave out `-- COMMAND`",
                   tool->name.text);
    return !tool->run.secrets.count || tool->run.sha256.text ||
           fail_at(error, REASON_COMMAND_MISMATCH, tool->run.secrets.items[0].line,
                   "a command of the caller's choice could reveal the secrets of %s; give that "
                   "tool a `command`",
                   tool->name.text);
}

bool plan_command(Plan *plan, const PlanInput *input, Error *error)
{
    const Strings asked = input->request.command;
    const Strings given =
        plan->sidecar.socket && plan->tool->run.command.count ? (Strings){0} : asked;
    for_each(argument, given)
        list_add(plan->arena, &plan->argv, *argument);
    plan->callers_words = given.count ? plan->argv : plan->callers_words;
    if (!given.count && !fill_command(plan, input, error))
        return false;
    if (plan->sidecar.socket && asked.count && !suits_sidecar(plan, asked, error))
        return false;
    if (!plan->argv.count)
        return !input->arguments ||
               fail_at(error, REASON_USAGE, plan->tool->line,
                       "%s has no `command` in the manifest; give one after `--`, as in "
                       "`reach-exec --tool %s -- ls`",
                       plan->tool->name.text, plan->tool->name.text);

    const char *name = plan->argv.items[0];
    /* The caller's ./tool is the caller's, wherever the manifest has the tool start. */
    if (given.count && strchr(name, '/') && *name != '/' && plan->tool->run.cwd.text) {
        const char *here = plan_resolve(plan, "/proc/self/cwd").path;
        name = plan->argv.items[0] = path_join(plan->arena, here, name);
    }
    plan->program = plan->executable = *name ? find_program(plan, name) : NULL;
    if (plan->program && strchr(name, '/'))
        plan->executable = name;
    return true;
}
